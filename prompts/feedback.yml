# What the runner itself says to the model. Keep each key, and its {placeholders}.

# The plan
plan_first: >-
  Which functions are needed for this? Reply with a JSON list of as few names as possible, in the
  order of the calls, or [] if none is needed.
plan_again: >-
  My request was: {query}

  If it is not complete yet, list the functions that you still need to call. Otherwise write [].
plan_after_failure: >-
  If another function can find the right value, list the functions to call now, in order. If not,
  write [].
step: Call {name} now.
step_after_results: Call {name} now, with values from the results above.
finish: "Now answer me in plain words, from the results above: {query}"
finish_unaided: "Now answer me directly: {query}"
ask_for_it: I forgot to give you the {name}. Reply with only a short question that asks me for it.

# About a reply
call_or_answer: >-
  No tool ran: you only wrote about a call. If my request needs one, make it now. If not, just answer.
nothing_changed: No function has made that change. Make it now, or tell me what is missing.
copied_fact: "{value} is from an example, and says nothing about my request. Get a fresh result."
call_for_real: "No tool ran: you only wrote about a call. Make the call now, as a real tool call."
call_it_yourself: I cannot call {name}, but you can. If my request needs it, call it now.
reply_is_empty: You have made no call and given no answer. Do one of the two now.
answer_unaided: You chose to make no call. Answer it yourself in a sentence, or say that you can't.
answer_now: Answer now in plain words from the results above, without calling a tool. Do not guess.
report_failure: That failed. In one sentence, tell me what you could not get, and quote the error.
answer_at_once: Answer now in plain words, or say that you can't.
repeated_round: >-
  You have made that call before, with the same result. Do not make it again. Answer in plain words,
  or make a different call.
repeated_failure: The call of {name} has failed in the same way before. Do not repeat it.
schema_reminder: "Its arguments must fit this schema: {schema}"
# Told that it was wrong, a model apologises and stops. Asked for only the call, it makes one.
copy_it_whole: "Call it again, with the {name} exactly as I wrote it: {value}."
look_it_up: You do not know the {name} yet. Find it with {tools}, from what I told you.
use_the_error: >-
  If the error gives the right {name}, use it. Otherwise first find it with another function. Reply
  with only the call.
call_again: Now call {tool} again, with the {name} from this result. Reply with only the call.
call_again_if_needed: >-
  {query} If the result lacks it, call {tool} with the id from this result. Otherwise answer in plain
  words.
use_my_id: "You can look that up. Call {tools} with {value}, for this: {query}"
search_for_it: "You can look that up. Start with {tools}, for this: {query}"
answer_it_yourself: "No function has that. If it is general knowledge, answer it yourself: {query}"
fill_the_gap: "Go on: {query} Call {tools}, with the id from the results."
take_the_one_that_fits: Call {tool} again, for the one that fits.
ask_which: Several match. Name them, and ask me which one I mean.
call_again_if_it_fits: >-
  If this result gives the one right {name}, call {tool} again with it. Otherwise tell me, or ask me.
make_the_call: Go on, and make that call now.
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
which_one: "{count} records match. Do you mean this one, for {tool}? {record}"

# As the result of a call
from_nowhere: "{name} {value} is not in my request or in any result."
from_example_fact: "{name} {value} is only from an example."
look_or_ask: Look it up, or ask me for it.
another_fits: "that is not the one that I described. This one fits my words:"
one_of_several: "{name} {value} is one of several, and I have not said which."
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
