"""Random CEL selectors, over the attributes that `devices.py` gives."""

from tests.differential.dice import Dice

DRIVER = "gpu.example.com"
MODELS = ("A100", "A100-80GB", "H100", "l4", "Größe")
VERSIONS = ("1.0.0", "1.10.0", "1.9.3", "2.0.0-rc.1", "2.0.0-rc.10", "2.0.0")
SIZES = ("16Gi", "40Gi", "40960Mi", "80G", "80Gi")

_OWN = f"device.attributes['{DRIVER}']"


def random_selector(dice: Dice, depth: int = 2) -> str:
    if depth == 0 or dice.chance(0.4):
        return dice.pick(_of_strings, _of_strings, _of_ints, _of_amounts, _of_presence)(dice)
    a, b, c = (random_selector(dice, depth - 1) for _ in range(3))
    return dice.pick(
        f"{a} || {b}", f"({a}) && ({b})", f"!({a})", f"({a}) ? ({b}) : {c}", f"({a}) != ({b})"
    )


def _compare(dice: Dice) -> str:
    return dice.pick("==", "!=", "<", "<=", ">", ">=")


def _of_strings(dice: Dice) -> str:
    model, text = dice.pick(f"{_OWN}.model", f'{_OWN}["model"]'), dice.choice(MODELS)
    pattern = dice.pick("^[AH]1", "0$", "(?i)L", "^.{4,5}$", r"\d\d")
    return dice.pick(
        f"{model} {_compare(dice)} '{text}'",
        f"{model} in {dice.some(MODELS, 1, 3)}",
        f"{model}.{dice.pick('startsWith', 'endsWith', 'contains')}('{text[dice.pick(0, 1) :]}')",
        f"{model}.matches(r'{pattern}')",
        f"{model}.lowerAscii() == '{text.lower()}'",
        f"{model}.upperAscii().substring(1, {dice.pick(2, 2, 2, 4)}) != '1'",
        f"size({model}) {_compare(dice)} 5",
        f"cel.bind(g, {_OWN}, g.model == '{text}' || g.index > 2)",
        f"{dice.some(MODELS, 1, 3)}.{dice.pick('exists', 'all', 'exists_one')}(m, m != {model})",
    )


def _of_ints(dice: Dice) -> str:
    index, number = f"{_OWN}.index", dice.randint(0, 5)
    return dice.pick(
        f"{index} {_compare(dice)} {number}",
        f"{index} % 2 == {number % 2}",
        f"({index} - 3) * 5 / 2 {_compare(dice)} -{number}",
        f"{index} in [1, 2, 5]",
        f"{index} == '1'",
        f"int('{number}') {_compare(dice)} {index}",
        f"12 / ({index} - {dice.pick(4, 9, 9)}) < -1",
    )


def _of_amounts(dice: Dice) -> str:
    own, other = dice.pick(
        (f"device.capacity['{DRIVER}'].memory", f"quantity('{dice.choice(SIZES)}')"),
        (f"{_OWN}.firmware", f"semver('{dice.choice(VERSIONS)}')"),
    )
    return dice.pick(
        f"{own}.compareTo({other}) {_compare(dice)} 0",
        f"{own}.{dice.pick('isGreaterThan', 'isLessThan')}({other})",
        f"{own} == {other}",
        f"{_OWN}.firmware.{dice.pick('major', 'minor', 'patch')}() >= 2",
    )


def _of_presence(dice: Dice) -> str:
    """Only some devices have `ecc`, and to read it on the others is an error."""
    return dice.pick(
        f"has({_OWN}.ecc)",
        f"has({_OWN}.ecc) && {_OWN}.ecc",
        f"'ecc' in {_OWN}",
        f"{_OWN}.?ecc.orValue({dice.pick('true', 'false')}) == true",
        f"{_OWN}[?'ecc'].hasValue()",
        f"{_OWN}.ecc || {_OWN}.index < 4",
        "has(device.attributes['other.example.com'].model)",
        "device.driver.endsWith('.com')",
    )
