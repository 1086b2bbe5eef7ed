"""Every limit on input. docs/limits.md lists them for users."""

MAX_QUERY_CHARS = 1_000_000
MAX_FILE_BYTES = 50_000_000
MAX_YAML_BYTES = 5_000_000
MAX_YAML_NODES = 1_000_000  # counted with aliases expanded
MAX_NESTING = 64
MAX_TOOLS = 512
MAX_CALLS_PER_ROUND = 32
MAX_OPENING_CHARS = 6_000  # of the opening calls' results together
MAX_SANDBOX_BYTES = 500_000_000
MAX_SANDBOX_FILES = 5_000
MAX_AWAITED_TURNS = 64
MAX_BODY_BYTES = 4_000_000
MAX_OPEN_REQUESTS = 64
MAX_UPLOAD_SECONDS = 30
MAX_ERRORS_IN_A_ROW = 3  # of the model or its server, before a batch stops
