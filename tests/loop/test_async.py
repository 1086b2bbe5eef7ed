"""`Agent` from a program: awaited, streamed, and given its history and prompt in memory."""

import asyncio
import itertools
import signal
import threading
from contextlib import aclosing

import pytest
from scripted import Scripted, call, query_of, results_at_end

from functioncall import Agent
from hermes_core import tool
from hermes_core.errors import UsageError
from hermes_core.events import CallStarted, TextDelta, TurnEnded


def echoing(request):
    results = results_at_end(request)
    return results[0].content if results else call("echo", text=query_of(request))


def test_many_conversations_reach_the_model_together_and_keep_apart():
    together = threading.Barrier(20, timeout=60)

    async def main():
        loop = asyncio.get_running_loop()

        async def echo(text: str) -> str:
            assert asyncio.get_running_loop() is loop
            return text

        agent = Agent(tools=[echo], backend=Scripted(lambda r: (together.wait(), echoing(r))[1]))

        async def events(query):
            return [event async for event in agent.astream(query)]

        return await asyncio.gather(*(events(f"q{n}") for n in range(20)))

    for number, events in enumerate(asyncio.run(main())):
        (started,) = [event for event in events if isinstance(event, CallStarted)]
        assert started.call.arguments["text"] == events[-1].result.answer == f"q{number}"
        assert isinstance(events[-1], TurnEnded)


def test_cancelling_stops_a_tool(sql, monkeypatch):
    monkeypatch.setattr("hermes_core.tools.execution.POLL_SECONDS", 0.5)  # The tool looks first.

    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def hang() -> None:
            started.set()
            try:
                await asyncio.sleep(600)
            finally:
                stopped.set()

        task = asyncio.create_task(Agent(tools=[hang], backend=Scripted(call("hang"))).arun("Go."))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.wait_for(stopped.wait(), 10)

    asyncio.run(main())
    assert (
        sql("SELECT status FROM turns UNION ALL SELECT status FROM messages WHERE role = 'tool'")
        == [("interrupted",)] * 2
    )


def test_leaving_a_stream_stops_the_model(sql):
    async def main():
        agent = Agent(tools=[], backend=Scripted(lambda _: itertools.repeat("la ")))
        async with aclosing(agent.astream("Sing.")) as events:
            async for event in events:
                if isinstance(event, TextDelta):
                    break

    asyncio.run(main())
    assert sql("SELECT status FROM turns") == [("interrupted",)]


def test_an_error_reaches_whoever_reads_the_stream():
    async def main():
        return [event async for event in Agent(tools=[], backend=Scripted("")).astream(" ")]

    with pytest.raises(UsageError, match="empty"):
        asyncio.run(main())


@pytest.mark.parametrize("answer", [True, False])
def test_an_async_approval_is_awaited_and_not_taken_for_a_yes(answer):
    async def approve(call):
        return answer

    erase = tool(lambda: "gone", name="erase", dangerous=True)
    agent = Agent(tools=[erase], backend=Scripted(call("erase"), "Hm."), approve=approve)
    assert asyncio.run(agent.arun("Go.")).calls[0].status == ("ok" if answer else "denied")


def test_history_and_a_prompt_in_memory(sql):
    made = {"id": "same", "function": {"name": "echo", "arguments": '{"text": "a"}'}}
    turn = [
        {"role": "user", "content": "I am Ana."},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "same", "content": "a"},
        {"role": "assistant", "content": "Hello."},
    ]
    backend = Scripted("Ana.")
    agent = Agent(tools=[], backend=backend, prompt={"Role": "Be brief."})
    result = agent.run("Who am I?", history=turn * 2)
    prompt = backend.render(backend.requests[0])
    assert (prompt.count("I am Ana."), "system\nBe brief." in prompt, result.calls) == (
        2,
        True,
        [],
    )
    assert sql("SELECT model FROM turns") == [("(history given by the caller)",), ("scripted",)]
    with pytest.raises(UsageError, match="list of OpenAI messages"):
        agent.run("Hi", history=["Hello"])


def test_turns_past_a_batch_wait_and_can_be_cancelled_unstarted(monkeypatch, sql):
    monkeypatch.setattr("hermes_core.loop.threads.MAX_AWAITED_TURNS", 2)

    async def main():
        started, go_on = asyncio.Queue(), asyncio.Event()

        async def echo(text: str) -> str:
            started.put_nowait(text)
            await go_on.wait()
            return text

        agent = Agent(tools=[echo], backend=Scripted(echoing))
        *kept, cancelled = (asyncio.create_task(agent.arun(query)) for query in "abcd")
        assert {await started.get(), await started.get()} == {"a", "b"}
        cancelled.cancel()
        await asyncio.wait([cancelled])
        go_on.set()
        return [result.answer for result in await asyncio.gather(*kept)]

    assert asyncio.run(main()) == ["a", "b", "c"]
    assert sql("SELECT status FROM turns") == [("done",)] * 3


def test_a_tool_may_await_its_own_agent_when_no_place_is_free(monkeypatch):
    monkeypatch.setattr("hermes_core.loop.threads.MAX_AWAITED_TURNS", 1)

    async def echo(text: str) -> str:
        return (await agent.arun(text[1:])).answer if text[1:] else text

    agent = Agent(tools=[echo], backend=Scripted(echoing))
    assert asyncio.run(agent.arun("abc")).answer == "c"


def test_cancelling_ends_a_calls_process_and_spares_the_programs_own():
    async def main():
        started = asyncio.Queue()

        async def hang() -> None:
            child = await asyncio.create_subprocess_exec("sleep", "600")
            started.put_nowait(child)
            await child.wait()

        task = asyncio.create_task(Agent(tools=[hang], backend=Scripted(call("hang"))).arun("Go."))
        child, own = await started.get(), await asyncio.create_subprocess_exec("sleep", "600")
        task.cancel()
        await asyncio.wait([task])
        own.terminate()
        return await asyncio.wait_for(asyncio.gather(child.wait(), own.wait()), 10)

    assert asyncio.run(main()) == [-signal.SIGKILL, -signal.SIGTERM]


def test_history_may_be_a_generator_and_may_speak_of_a_tag():
    said = {"user": "How do you call?", "assistant": "I write <tool_call> and then JSON."}
    backend, history = Scripted("Hm."), ({"role": r, "content": t} for r, t in said.items())
    Agent(tools=[], backend=backend).run("Why?", history=history)
    assert "I write &lt;tool_call> and then JSON." in backend.render(backend.requests[0])
