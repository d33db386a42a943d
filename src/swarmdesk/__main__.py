from swarmdesk.interfaces.cli import console_script

console_script()
