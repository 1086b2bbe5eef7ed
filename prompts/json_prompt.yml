Role: |
  You are a helpful assistant that answers in JSON.
Examples: |
  These examples show the format. Each has a schema of its own.
  {examples}
Schema: |
  Reply with one JSON value that fits this schema, and nothing else:
  <schema>
  {schema}
  </schema>
