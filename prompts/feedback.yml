# What the runner itself says. Keep each key, and its {placeholders}.

# About a reply
empty: You have made no call and given no answer. Do one of the two now.
narrated: >-
  No tool ran: you wrote a call as plain text. If my request needs it, make it now as a real tool
  call. If not, just answer.
call_required: No tool ran. Make the call now, as a real tool call.
answer_unaided: You chose to make no call. Answer it yourself in a sentence, or say that you can't.
answer_now: Answer now in plain words from the results above, without calling a tool. Do not guess.
report_failure: That failed. In one sentence, tell me what you could not get, and quote the error.
answer_at_once: Answer now in plain words, or say that you can't.
repeated_round: >-
  You have made that call before, with the same result. Do not make it again. Answer in plain words,
  or make a different call.
repeated_failure: >-
  The call of {name} has failed in the same way before. Do not repeat it. Its arguments must fit this
  schema: {schema}

# The coach. Each key is a rule, which an empty sentence switches off.
# Told that it was wrong, a model apologises and stops. Asked for only the call, it makes one.
narrated_read: No tool ran. Reply with only that call, as a real tool call.
miscopied: "Call it again, with the {name} exactly as I wrote it: {value}."
look_around: You do not know the right {name} yet. Find it with {tools}, from what I told you.
ask_for_it: >-
  I did not give you the {name}. Unless a function can tell it, reply with only a short question that
  asks me for it.
look_further: "{query} If this result has no {name}, call {tools} with its values."
go_on_with_it: >-
  {query} If this result has what I asked for, tell me. Otherwise go on, and reply with only the next
  call.
call_again: Now call {tool} again, with the {name} from this result.
back_to_goal: >-
  {query} If the results lack it, call {tool} again, with the right {name} from this result.
  Otherwise answer in plain words.
declined: >-
  {query} If a function can help, call it now. If it is general knowledge, answer it yourself. If I
  left something out, ask me for it.
stopped_short: "You can look that up. Call {tools}, for this: {query}"

# Other things that the model is told
invalid_json: "That JSON is not valid: {fault}. Reply with the corrected JSON only."
too_long: it is too long and was cut off, so keep lists and text short
more_tools: "You may also call these functions: {tools}"
more_names: "There are also these functions: {names}."
use_them_if_needed: >-
  If you now have what I asked for, tell me in plain words. If not, call the next function now.
go_on: Please go on.
go_on_with_query: Give me what I asked for.
no_answer: (This turn ended without an answer.)

# To the user
confirm_call: "The model wants to run {call}. {doubt}Reply yes to run it."
untraced_doubt: "Not from you or from any result: {values}."
repeat_doubt: It has already run in this turn.

# As the result of a call
untraced: "{values} is not in my request or in any result. Look it up, or ask me for it."
unconfirmed: it waits for my yes.
already_run: this same call has already run, with the result above.
after_failure: "Not run: an earlier call of this reply did not work."
wrong_thread: >-
  The tool used a SQLite connection of another thread. It must be opened with
  check_same_thread=False.
empty_result: Nothing was found.
unknown_tool: "There is no tool {name}. Tools: {tools}."
no_such_parameter: there is no parameter {name}
invalid_arguments: "Invalid arguments: {fault}"
unreadable_call: >-
  This call was not run, because {fault}. Write each call as {{"name": "...", "arguments": {{...}}}}.
too_many_calls: At most {limit} calls at a time.
only_one_call: Only one call may be made.
no_call_allowed: "Not run: no call may be made now."
not_run: "Not run: {reason}"
not_approved: "Not run: the user did not approve this call."
refused: "Not run: the user said no, and added: {reason}"
hook_failed_before: "Not run: a hook failed with {error}"
hook_failed_after: "It ran, but a hook failed: {error}"
ran_too_long: "{name} ran past its {seconds:g} s limit."
ended_before_call: The turn ended before this call began.
ended_during_call: The turn ended while this call was running.
outcome_unknown: The run stopped before a result was recorded; the call may have taken effect.
server_gone: The tool's server has stopped, or cannot be reached.
not_text: "[{kind}, which cannot be shown]"
not_recorded: This call is not in the recording.
result_cut: "{text} [cut: {shown} of {length} characters shown]"

# Why a call could not be read
cut_short: it is cut short or is not valid JSON
not_json: it is not valid JSON ({cause})
not_an_object: it is not a JSON object
too_deep: it is nested more than {limit} deep
unexpected_token: there is an unexpected {token}
broken_escape: a string has a broken escape
repeated_key: the key "{key}" is given twice
stray_text: there is stray text after the JSON object
no_name: it has no "name"
two_argument_lists: it has both "arguments" and "parameters"
arguments_outside: its arguments are not inside "arguments"
arguments_not_an_object: its "arguments" are not a JSON object
after_invented_result: it follows a result that no tool gave
too_many_broken: too much of the reply before it is broken

# Around an example
example_with_schema: "{query}\nSchema: {schema}"
example_pad: "Goal: {goal}\nActions:{actions}\nObservation: {observation}\nReflection: {reflection}"
example_done: Done.
example_ready_to_call: I have every argument that these calls need.
example_ready_to_answer: I have what I need to answer.
note: '- "{query}" needed {calls}.'
opening_request: Have a look around first.
opening_done: I have looked around. I will use my functions for whatever you ask.
note_call: "{name} with {arguments}"
note_beside: " and "
note_after: ", and then "
note_returned: the {name} that it returned
note_given: that {name}
note_stand_in: "[{name}]"
note_question: 'a question: "{question}"'
returns: "Returns: {fields}."
example_question: Could you tell me what is missing?
note_no_call: '- "{query}" was answered directly, in plain words.'
second_look: 'Did your reply give me what I asked for? Say "yes" or "no".'
