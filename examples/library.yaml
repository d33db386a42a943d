openapi: 3.1.0
info: {title: A lending library, version: "1"}
servers: [{url: "https://library.example.com"}]
security: [{key: []}]
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
paths:
  /books:
    get:
      operationId: find_books
      summary: Find books by their author.
      parameters:
        - {name: author, in: query, required: true, schema: {type: string}}
