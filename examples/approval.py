"""Let the model use the terminal, but only for commands on a list."""

from functioncall import Agent
from functions import terminal

HARMLESS = {"date", "pwd", "whoami"}

agent = Agent(tools=[terminal], approve=lambda call: call.arguments["command"] in HARMLESS)
result = agent.run("Use the terminal to run pwd.")
print([call.status for call in result.calls], result.answer)
