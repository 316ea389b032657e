"""Prints gasnet_ex/numbered.h: each active message call, for each number of arguments."""

MOST_ARGUMENTS = 16
FIXED = {
    "Short": "handler",
    "Medium": "handler, source, size",
    "Long": "handler, source, size, destination",
}


def family(name: str, parameters: str, call: str, counts_itself: bool = True) -> None:
    """The number goes at the {} of `name`. The {} of `call` takes it and the arguments."""
    for count in range(MOST_ARGUMENTS + 1):
        names = [f"a{i}" for i in range(count)]
        passed = ", ".join([str(count), *(f"(gex_AM_Arg_t)({each})" for each in names)])
        listed = ", ".join([parameters, *names])
        print(f"#define {name.format(count)}({listed}) {call.format(passed)}")
    if counts_itself:
        leading = parameters.rpartition(",")[0]
        choices = ", ".join(name.format(count) for count in range(MOST_ARGUMENTS, -1, -1))
        chosen = f"GASNETI_CHOOSE(__VA_ARGS__, {choices}, 0)"
        print(f"#define {name.format('')}({leading}, ...) {chosen}({leading}, __VA_ARGS__)")


def fixed_payloads(way: str, target: str, old_target: str, implied: str) -> None:
    for category, fixed in FIXED.items():
        function = f"gasneti_{way}_{category}".lower()
        control, old_control = "local, flags", "GEX_EVENT_NOW, 0"
        if category == "Short":
            control, old_control = "flags", "0"
        parameters = f"{target}, {fixed}, {control}"
        family(f"gex_AM_{way}{category}{{}}", parameters, f"{function}({parameters}, {{}})")
        old_call = f"{function}({implied}{old_target}, {fixed}, {old_control}, {{}})"
        for variant in ["", "Async"] if (way, category) == ("Request", "Long") else [""]:
            name = f"gasnet_AM{way}{category}{variant}{{}}"
            family(name, f"{old_target}, {fixed}", old_call, counts_itself=False)


def commits(way: str) -> None:
    for category, parameters, passed in [
        ("Medium", "draft, handler, size", "draft, handler, size, 0"),
        ("Long", "draft, handler, size, destination", "draft, handler, size, destination"),
    ]:
        name = f"gex_AM_Commit{way}{category}{{}}"
        family(name, parameters, f"((void)gasneti_commit({passed}, 0, {{}}))")
        family(name + "_v2", f"{parameters}, flags", f"gasneti_commit({passed}, flags, {{}})")


print("/* Written by Hawser's build: the active message calls for each number of arguments. */")
print("#pragma once")
skipped = ", ".join(f"a{i}" for i in range(MOST_ARGUMENTS + 1))
print(f"#define GASNETI_CHOOSE({skipped}, chosen, ...) chosen")
fixed_payloads("Request", "tm, rank", "node", "gasneti_world, ")
fixed_payloads("Reply", "token", "token", "")
commits("Request")
commits("Reply")
