prompt: no_prompt.yml
tell_date: false
