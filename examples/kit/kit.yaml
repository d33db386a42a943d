# Copy this folder into an agent's tools/ folder. Its name there is the tools' category.
environment:
  - name: LEDGER_CURRENCY
    default: EUR

profiles:
  bookkeeping:
    tools:
      - name: add_expense
        path: ledger:add  # add() in tools/ledger.py, described by its docstring

provide:
  tools:
    - name: expense_report
      path: report  # report() in tools/__init__.py
      description: Total the recorded expenses by category, as a table.
