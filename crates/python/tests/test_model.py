import threading
from xml.etree import ElementTree

import islpy as isl
import pytest

import scopc


def test_islpy_reads_the_sets(stencil):
    (region,) = stencil.regions
    (statement,) = region.statements
    name = statement.name
    assert (region.function, region.parameters, statement.line) == ("sweep", ("n",), 6)
    expected = isl.Set(f"[n] -> {{ {name}[i, j] : 1 <= i < n and 0 <= j < n - 1 }}")
    assert isl.Set(statement.domain) == expected
    (write,) = [access for access in statement.accesses if access.writes]
    assert isl.Map(write.relation) == isl.Map(f"{{ {name}[i, j] -> a[i, j] }}").intersect_domain(expected)
    distances = isl.UnionMap(region.dependences.flow).deltas().project_out_all_params()
    assert distances == isl.UnionSet(f"{{ {name}[1, -1] }}")
    region.apply("skew: j => i + j")
    times = isl.Schedule(region.schedule).get_map()
    assert times.is_subset(isl.UnionMap(f"{{ {name}[i, j] -> [i, i + j] }}")) and not times.is_empty()


def test_the_tree_has_types_and_places(stencil):
    tree = stencil.regions[0].statements[0].tree
    assert [node.text for node in tree.walk() if node.kind == "operation"][:1] == ["="]
    (constant,) = [node for node in tree.walk() if node.kind == "float"]
    assert (constant.text, constant.type, constant.line) == ("0.5", "double", 6)
    assert sum("may_read" in node.facts for node in tree.walk() if node.text == "a") == 2


def test_an_illegal_step_names_its_pair_and_changes_nothing(stencil):
    region = stencil.regions[0]
    assert not region.is_legal("interchange: j, i")
    with pytest.raises(scopc.Error, match="which depends on it") as caught:
        region.apply("interchange: j, i")
    assert [place.line for place in caught.value.diagnostics[0].places] == [6, 6]
    assert region.steps == ()


def test_steps_are_undone_as_they_were_applied(stencil):
    region = stencil.regions[0]
    region.apply("interchange: j, i", "skew: j => i + j")
    region.apply("tile: i by 8")
    assert region.statements[0].loops == ("i + j", "tiles of i", "i")
    assert region.undo() == ("tile: i by 8",)
    assert len(region.undo()) == 2 and region.statements[0].loops == ("i", "j")
    with pytest.raises(scopc.Error, match="no step"):
        region.undo()


def test_the_suggestion_gives_the_default_code(root):
    program = scopc.load(root / "polybench/doitgen.c", cpu="avx2")
    default = program.generate().text
    program.regions[0].apply(*program.regions[0].suggest())
    assert program.regions[0].steps and program.generate().text == default


def test_the_script_loads_again(stencil, tmp_path):
    stencil.regions[0].apply("tile: j by 8")
    (tmp_path / "a b.script").write_text(stencil.script)
    assert scopc.load(stencil.path, script=tmp_path / "a b.script").regions[0].steps == ("tile: j by 8",)


@pytest.mark.parametrize("notation", ["isl", "openscop"])
def test_a_saved_schedule_loads(stencil, tmp_path, notation):
    (tmp_path / "order").write_text(stencil.schedules(notation))
    assert stencil.generate(schedule=tmp_path / "order").diagnostics == ()


@pytest.mark.parametrize(
    ("target", "word"), [("cuda", "__global__"), ("opencl", "CL_DEVICE_TYPE"), ("hls", "#pragma HLS")]
)
def test_each_target_has_its_files(root, target, word):
    program = scopc.load(root / "examples/matmul.c")
    program.regions[0].apply("tile: i by 4")
    output = program.generate(target, sizes={"n": 16, "m": 16, "p": "0..32"})
    assert word in next(iter(output.files.values()))


def test_a_notebook_gets_the_tree_and_the_iterations(stencil):
    stencil.regions[0].apply("tile: j by 8")
    page = ElementTree.fromstring(stencil.regions[0]._repr_html_())
    assert "tile of 8 along j" in page.find("pre").text
    assert len(page.findall(".//{*}circle")) == 12 * 12 and page.findall(".//{*}line")


def test_bad_input_raises_a_located_error(kernel, tmp_path):
    with pytest.raises(scopc.Error, match=r"kernel\.c:3"):
        kernel("void f(int *a)", "a[0] = ;", strict=True)
    with pytest.raises(scopc.Error, match=r"absent\.c"):
        scopc.load(tmp_path / "absent.c")
    with pytest.raises(ValueError, match="avx2"):
        kernel("void f(int *a)", "a[0] = 1;", cpu="z80")


def test_a_region_without_a_model_is_a_warning(kernel):
    program = kernel("void f(int *a)", '__asm__ goto("" :::: out);', "out: ;")
    assert program.regions == () and not program.diagnostics[0].is_error


def test_another_thread_is_refused(stencil):
    raised = []

    def ask():
        try:
            stencil.regions[0].is_legal("tile: j by 8")
        except scopc.Error as error:
            raised.append(str(error))

    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    assert "belongs to the thread" in raised[0]
