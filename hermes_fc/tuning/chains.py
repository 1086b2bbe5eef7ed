"""Outlines of tasks, made by following what one call's result gives to the next call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain as flatten
from itertools import zip_longest
from random import Random
from typing import Any

from hermes_core.assist.links import Link, stems
from hermes_core.checks.evidence import Evidence
from hermes_core.checks.value_kinds import kind_of, leaves, name_words, names_an_identifier
from hermes_core.messages import JsonObject, ToolCall, ToolResult
from hermes_core.tools.secrets import MASK
from hermes_fc.tuning.explore import Explorer, Invent, label_of, rows

_LONGEST_CHAIN, _CHAINS_A_SHAPE, _FACT_CHARS = 3, 3, 40


@dataclass(frozen=True)
class Step:
    """A call that ran. `label` picks one of its records, whose `field` is wanted."""

    result: ToolResult
    label: str | None = None
    field: str = ""


Chain = tuple[Step, ...]


@dataclass(frozen=True)
class Outline:
    """A task without its words. It asks for the last field of each chain, or else for a `write`."""

    chains: tuple[Chain, ...] = ()
    facts: tuple[Any, ...] = ()
    write: ToolCall | None = None
    found: str = ""  # the parameter of the write that the chain fills
    missing: str = ""  # or the one that the user leaves out

    @property
    def calls(self) -> list[ToolCall]:
        made = [step.result.call for chain in self.chains for step in chain]
        return [*made, self.write] if self.write and not self.missing else made

    @property
    def given(self) -> list[tuple[str, Any]]:
        """The values that the query must hold, each with its parameter."""
        values = [leaf for chain in self.chains for leaf in leaves(chain[0].result.call.arguments)]
        values += [("", step.label) for chain in self.chains for step in chain if step.label]
        return [*values, *leaves(self.stated)]

    @property
    def stated(self) -> JsonObject:
        arguments = self.write.arguments if self.write else {}
        return {name: v for name, v in arguments.items() if name not in (self.found, self.missing)}

    @property
    def hidden(self) -> list[Any]:
        """The values that the query must not give away."""
        later = [step.result.call.arguments for chain in self.chains for step in chain[1:]]
        unsaid = self.write and self.write.arguments.get(self.found or self.missing)
        return [value for _, value in leaves([later, unsaid, list(self.facts)])]


def outlines(explorer: Explorer, invent: Invent) -> list[Outline]:
    """One of each shape comes before a second of any, and the kinds of task take turns."""
    chains, random = _chains(explorer), Random(0)
    asked = [outline for chain in chains if (outline := _question(chain, random))]
    singles = [each for each in asked if len(each.calls) == 1]
    writes = list(_writes(explorer, chains, invent))
    kinds = [
        *([each for each in asked if len(each.calls) == length] for length in (2, 3, 1)),
        [each for each in writes if each.chains],
        [each for each in writes if not each.chains],
        list(_pairs(singles)),
    ]
    ranked = []
    for kind in kinds:
        shapes = defaultdict[tuple[str, ...], list[Outline]](list)
        for outline in random.sample(kind, len(kind)):
            lacks = [outline.write.name, outline.missing] if outline.write else []
            shapes[(*lacks, *(call.name for call in outline.calls))].append(outline)
        ranked.append(_in_turn(list(shapes.values())))
    first, second = ranked[0][::2], ranked[0][1::2]  # Chains of two are the commonest request.
    return _in_turn([first, second, *ranked[1:]])


def _in_turn(lists: list[list[Outline]]) -> list[Outline]:
    return list(filter(None, flatten(*zip_longest(*lists))))


def _chains(explorer: Explorer) -> list[Chain]:
    chains: list[Chain] = [(Step(result),) for result in explorer.starts()]
    Random(0).shuffle(chains)
    shapes = defaultdict[tuple[str, ...], int](int)
    for chain in chains:  # It grows as we go.
        names = tuple(step.result.call.name for step in chain)
        for led, link in _onward(explorer, chain) if len(chain) < _LONGEST_CHAIN else ():
            shape, needs = (*names, link.tool), list(explorer.links.required(link.tool))
            is_open = link.tool in explorer.readers and needs == [link.parameter]
            if is_open and shapes[shape] < _CHAINS_A_SHAPE:
                shapes[shape] += 1
                if result := explorer.call(link.tool, {link.parameter: link.value}):
                    chains.append((*led, Step(result)))
    return chains


def _onward(explorer: Explorer, chain: Chain) -> Iterator[tuple[Chain, Link]]:
    """Each id that only the last result gives, with the chain that leads to just that one."""
    *earlier, last = chain
    known = Evidence(
        [[s.result.call.arguments for s in chain], [s.result.content for s in earlier]]
    )
    used, records = {step.result.call.name for step in chain}, rows(last.result.content)
    for link in explorer.links.from_results([last.result]):
        is_an_id = kind_of(link.parameter, link.value) == "identifier"
        if is_an_id and link.tool not in used and not known.holds(link.value):
            own = [row for row in records if row.get(link.field) == link.value]
            if len(own) == len(records):
                yield (*earlier, replace(last, field=link.field)), link
            elif own and (label := _unique_label(own[0], records)):
                yield (*earlier, Step(last.result, label, link.field)), link


def _unique_label(row: JsonObject, records: list[JsonObject]) -> str | None:
    return label if [*map(label_of, records)].count(label := label_of(row)) == 1 else None


def _question(chain: Chain, random: Random) -> Outline | None:
    """It asks for a value that no earlier result has, so that every call is needed."""
    *earlier, last = chain
    row = random.choice(records := rows(last.result.content))
    label = _unique_label(row, records) if len(records) > 1 else None
    told = [[s.result.call.arguments for s in chain], [s.result.content for s in earlier], label]
    known = Evidence(told)
    fields = [
        name
        for name, value in row.items()
        if len(str(value)) <= _FACT_CHARS and MASK not in str(value) and not known.holds(value)
    ]
    fields = [name for name in fields if not names_an_identifier(name)]
    if not fields or (len(records) > 1 and not label):
        return None
    field = random.choice(fields)
    return Outline(((*earlier, Step(last.result, label, field)),), (row[field],))


def _pairs(singles: list[Outline]) -> Iterator[Outline]:
    """The same question about two records, for parallel calls."""
    by_tool = defaultdict[str, list[Step]](list)
    for ((step,),) in (each.chains for each in singles):
        by_tool[step.result.call.name] += [step] * (not step.label)
    for one, other, *_ in (steps for steps in by_tool.values() if len(steps) > 1):
        facts = [rows(step.result.content)[0].get(one.field) for step in (one, other)]
        if None not in facts:
            yield Outline(((one,), (replace(other, field=one.field),)), tuple(facts))


def _writes(explorer: Explorer, chains: list[Chain], invent: Invent) -> Iterator[Outline]:
    """Their last call is never run, so its ids must be sure to fit."""
    links, random = explorer.links, Random(0)
    onward = [
        each for chain in chains if len(chain) < _LONGEST_CHAIN for each in _onward(explorer, chain)
    ]
    sure = [link for link in links.from_results(explorer.results) if link.is_certain]
    for name in (name for name in explorer.tools if name not in explorer.readers):
        known = {
            parameter: [k.value for k in sure if (k.tool, k.parameter) == (name, parameter)]
            for parameter in links.identifiers(name)
        }
        rest = [parameter for parameter in links.required(name) if parameter not in known]
        values = invent(explorer.tools[name], rest) if rest and all(known.values()) else {}
        if not (all(known.values()) and values.keys() >= set(rest)):
            continue
        arguments = {parameter: random.choice(ids) for parameter, ids in known.items()} | values
        yield Outline(write=ToolCall(name, arguments))
        for missing in [*known, *rest][-1:]:
            yield Outline(write=ToolCall(name, arguments), missing=missing)
        for chain, link in onward:
            # A booking has a customer's id too, but nobody names a customer by a booking.
            nouns = stems(" ".join(name_words(link.parameter)[:-1]))
            if link.tool == name and link.is_certain and nouns <= stems(chain[-1].result.call.name):
                filled = ToolCall(name, arguments | {link.parameter: link.value})
                yield Outline((chain,), write=filled, found=link.parameter)
