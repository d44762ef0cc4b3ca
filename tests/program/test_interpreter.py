import pytest
from msgspec.structs import asdict

from gpucta.data.source import Source
from gpucta.errors import UserError
from gpucta.program.interpreter import interpret
from gpucta.settings import MonteCarlo, Settings, TieRule


def setup_of(text):
    return interpret(f"{text} GO;")[-1]


def names(variables):
    return [word.text for word in variables]


@pytest.mark.parametrize(
    ("text", "changes", "tree"),
    [
        ("", {}, False),
        ("dir lt 2 1;", {"direction": ("2", "1")}, False),
        ("DIRECTIONAL > 1, 2, 3;", {"direction": ("3", "2", "1")}, False),
        ('DIRECTION GT "very ill" well; DIR OFF;', {}, False),
        ("ENUMERATE;", {"enumerate": "full"}, True),
        ("ENUMERATE MINOBS 200 ROOT;", {"enumerate": "root", "min_obs": 200}, True),
        ("LOO;", {"loo": "report"}, False),
        ("LOO STABLE;", {"loo": "stable"}, True),
        ("LOO 0.05;", {"loo": 0.05}, True),
        ("LOO STABLE; GO; LOO OFF;", {}, False),
        ("MC ITER 70000\nCUTOFF .01 STOP 99.9;", {"mcarlo": MonteCarlo(70000, 99.9), "cutoff": 0.01}, True),
        (
            "MCARLO ITERATIONS 1e5 TARGET .03 SIDAK 4 ADJUST;",
            {"mcarlo": MonteCarlo(100000, None, 0.03, 4, True)},
            False,
        ),
        ("MC ITER 5 CUTOFF .01; MCARLO OFF;", {}, False),
        ("MAXLEVEL 3;", {"max_level": 3}, True),
        ("MINDENOM 1;", {}, True),
        ("PRIORS OFF; PRIORS;", {}, False),
        ("PRIORS WEIGHTED;", {"priors": "weighted"}, False),
        ("PRUNE .10 NOPRIORS;", {"prune": 0.1, "prune_priors": False}, True),
        ("SKIPNODE 3; SKIPNODE 4, 5;", {"skip": (3, 4, 5)}, True),
        ("USEFISHER;", {"use_fisher": True}, True),
        ("USEFISHER 1;", {"use_fisher": True}, True),
        ("TITLE Risk (n=40), it's\n  high;", {"title": "Risk (n=40), it's high"}, False),
        ("TITLE x; TITLE;", {}, False),
        ("SEED 9007199254740993; EXACT;", {"seed": 9007199254740993, "exact": True}, False),
        ("GUARDED;", {"guarded": True}, True),
        (
            "DEGEN; PRI SENS 2; SEC distance;",
            {"degen": True, "primary": TieRule("sens", "2"), "secondary": TieRule("distance")},
            False,
        ),
        ("*PRUNE .05; EXACT; * LOO STABLE\n;;", {"exact": True}, False),
    ],
)
def test_commands_set_the_settings_and_the_kind_of_analysis(text, changes, tree):
    setup = setup_of(text)
    assert asdict(setup.settings) == asdict(Settings()) | changes
    assert bool(setup.for_trees) == tree


def test_settings_last_and_each_go_keeps_its_own():
    first, second = interpret("class y; exact;\n go ;\nCLASS z; GO;")
    assert (names(first.classes), names(second.classes), second.settings.exact) == (["y"], ["z"], True)
    assert (first.echo, second.echo, second.line) == (("CLASS Y;", "EXACT;", "GO;"), ("CLASS Z;", "GO;"), 3)


def test_no_word_is_reserved():
    setup = setup_of("VARS to return off all go v08 to v10; CLASS return; RETURN off; ATTR go to all; MISS all (9);")
    assert names(setup.variables) == ["to", "return", "off", "all", "go", "v08", "v09", "v10"]
    assert (names(setup.attributes), setup.weight.text, names(setup.missing[0][0])) == (
        ["go", "to", "all"],
        "off",
        ["all"],
    )


@pytest.mark.parametrize("text", ["FORCENODE 3 age;", "FORCENODE age 3;"])
def test_forcenode_takes_either_order(text):
    assert [(node, word.text) for node, word in setup_of(text).force] == [(3, "age")]


def test_clauses_add_up_and_can_be_ended():
    setup = setup_of("EX B=2 Z>=113; EXCL C < > 2,4, D=-1; EXCLUDE b OFF; IN A=1 A=2; INCL E<3;")
    clauses = [(each.condition.column, each.condition.comparison, each.condition.values) for each in setup.exclude]
    assert clauses == [("Z", ">=", ("113",)), ("C", "<>", ("2", "4")), ("D", "=", ("-1",))]
    assert list(map(len, setup.include)) == [2, 1]


def test_categorical_lists_add_up_until_a_go():
    first, second, third = interpret("CAT a; CAT b; GO; CAT c; GO; CAT; GO;")
    assert (names(first.categorical), names(second.categorical), third.categorical) == (["a", "b"], ["c"], True)


def test_files_may_have_blanks_and_options():
    setup = setup_of('OPEN my data.xlsx SHEET "Wave; 2" HEADER 3; OUTPUT c:\\my cta\\a.out append;')
    assert setup.data.source == Source("my data.xlsx", sheet="Wave; 2", header_line=3)
    assert (setup.output.text, setup.append) == ("c:\\my cta\\a.out", True)


def test_a_password_is_not_echoed():
    assert setup_of("OPEN postgresql://me:hush@server/db;").echo[0] == "OPEN POSTGRESQL://SERVER/DB;"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LOO;\nMINDENUM 5; GO;", "line 2: There is no command 'MINDENUM'. Did you mean MINDENOM?"),
        ("OPEN a.dat\nVARS a b; GO;", "line 1: A semicolon is missing before VARS"),
        ("LOO;\nMC ITER 5\n  STOP 99\n\nGO;", "line 3: A semicolon is missing before GO"),
        ("TITLE my study\nLOO STABLE; GO;", "line 1: A semicolon is missing before LOO"),
        ("ATTR a b\nGO;", "line 1: A semicolon is missing before GO"),
        ("LOO STABLE PRUNE .05; GO;", "line 1: LOO cannot take 'PRUNE' here"),
        ("LOO;\nPRUNE 5; GO;", "line 2: PRUNE must be a probability"),
        ("LOO 0; GO;", "LOO must be a probability"),
        ("MINDENOM 2.5; GO;", "MINDENOM needs a whole number here, not '2.5'. Write: MINDENOM n"),
        ("MINDENOM 1e30; GO;", "MINDENOM needs a whole number"),
        ("MC ITER 0; GO;", "Iterations must be from 1"),
        ("VARS V10 TO V1; GO;", "V10 TO V1 is not a range"),
        ("VARS VARA TO VARJ; GO;", "is not a range"),
        ("VARS V1 TO V999999999; GO;", "999,999,999 variables. The limit is 200,000"),
        ("TABLE 100000; GO;", "A side is from 1 to 1,000"),
        ("EX a<1,2; GO;", "a< takes one value"),
        ("MISSING a -9; GO;", r"MISSING needs \("),
        ("OPEN DATA;\nDATA;\n1 2\nGO;", "line 2: The data have no end"),
        ("OPEN a.dat; DATA; 1 END; GO;", "a file is open"),
        ("GO;\nLOO;", "line 2: No GO follows"),
        ("", "no GO"),
    ],
)
def test_a_mistake_gets_its_line_and_cure(text, message):
    with pytest.raises(UserError, match=message):
        interpret(text)
