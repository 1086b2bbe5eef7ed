# For --api_mode, where the server shows the tools to the model in its own way.
prompt: ../native_prompt.yml
