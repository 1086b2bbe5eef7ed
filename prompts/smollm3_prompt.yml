# Short, because each rule that is added makes SmolLM3 less likely to call, or to stop calling.
# It overlooks the date that its own template writes.
Role: You are a helpful assistant. Today's date is {date}.
