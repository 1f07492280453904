"""C++ classes and libstdc++ containers, with GDB and its Python printers as the reference."""
import re
import subprocess

import pytest

from rig import answers, programs, stubs

PRINTED = """
this; *this; side; this->side; id; name; kind; why; tries; values; tries + 1; &tries; count; limit
made; shapes::made; detail::scale; shapes::detail::scale; ::plain; unnamed; shapes::Shape::count
shapes::Shape::limit; square.count; square; shape; *shape; named; *named; shape_reference; fill
shapes::Solid; shapes::Kind::Round; (int)kind; (shapes::Kind)0; kind == shapes::Kind::Square
diamond; diamond.top; diamond.left; right->top; *right; (Top *)&diamond; (Right *)&diamond
(shapes::Square *)named; (shapes::Named *)&square; static_cast<shapes::Named *>(&square)
square.shapes::Shape::id; nothing; only_base; Itself::instance; ints; longs; boxed; ints.items[1]
Box<int, 2>::boxes; sizeof(Box<int,2>); *(Box<int, 2> *)&ints; sizeof(Box<unsigned long, 1>)
plain < 20; plain < 20 && plain > 3; !yes; yes; true; reference; reference * 2; &reference; member
sizeof(reference); sizeof(shapes::Square); /x reference; /x only_base
brief; lengthy; blank; with_null; broad; numbers; none; flags; words; items; jagged; spelt; prices
many; letters; chain; queue; hashed; owned; unowned; shared
unshared; weak; maybe; never; /x numbers
"""

TYPED = """
tries; named; diamond; kind; fill; reference; member; nothing; Top
shapes::Named; shapes::Square::Area; shapes::Kind; 1 < 2
"""


def crashed(arch="x86_64", flags="-g -O0", compiler="gcc"):
    program = programs.build("objects.cc", arch, f"-std=c++17 -no-pie {flags}", compiler)
    return program, programs.crash(program, arch=arch)


def listed(text):
    return [item for line in text.strip().splitlines() for item in line.split("; ")]


# The cross compiler has GCC 12's libstdc++, and the native one GCC 16's.
@pytest.mark.parametrize("arch", ["x86_64", "arm"])
def test_answers_are_gdbs(arch):
    commands = [f"print {text}" for text in listed(PRINTED)]
    commands += [f"{verb} {text}" for text in listed(TYPED) for verb in ("whatis", "ptype")]
    commands += ["info args", "print -object -- shape", "print -object -- *named",
                 "print -static-members off -- square", "set print pretty on", "print square",
                 "whatis boxed", "whatis longs", "print spelt", "print items", "print only_base"]
    answers.compare(commands, *crashed(arch), arch=arch, printers=True)


@pytest.mark.parametrize("arch, compiler", [
    ("x86_64", "gcc"), ("arm", "gcc"), pytest.param("x86_64", "clang", marks=pytest.mark.slow)])
def test_containers_work_on_a_core(arch, compiler):
    answers.check([
        ("bt 1", '#0 …shapes::Square::crash (this=0x… <square>, why="brief", tries=@0x…: 10, '
                 'values=...) at objects.cc:…'),
        # GDB gets these three wrong.
        ("print reinterpret_cast<shapes::Named *>(&square)", "(shapes::Named *) 0x… <square>"),
        ("print dynamic_cast<shapes::Square *>(shape)", "(shapes::Square *) 0x… <square>"),
        ("print (Left)diamond", "{<Top> = {top = 1}, …, left = 2}"),
        ("print dynamic_cast<Top *>(shape)", "(Top *) 0x0"),
        ("ptype this", "type = class shapes::Square : public shapes::Shape, public shapes::Named {"
                       "\n  public:\n    shapes::Kind kind;\n  private:\n    int side;\n\n  public:"
                       "\n    virtual int sides(void) const;…} *…"),
        ("print numbers[1] + numbers.size()", "5"),
        ("print numbers[3]", "There is no element 3 among 3."),
        ("print numbers.back()", "3"),
        ("print none.empty()", "true"),
        ("print flags[1]", "false"),
        ("print jagged[1][1]", "3"),
        ("print items[0].id", "1"),
        ("print queue[200]", "201"),
        ("print spelt[3]", '"three"'),
        ("print spelt[4]", "The map has no such key."),
        ("print prices[\"tea\"]", "1.5"),
        ("print $_element(many, 299).first", "299"),
        ("print brief == \"brief\" && lengthy != brief", "true"),
        ("print brief[0]", "98 'b'"),
        ("printf \"%s %s\\n\", brief, brief.c_str()", "brief brief"),
        ("print owned->id", "2"),
        ("print *shared", "11"),
        ("print !unowned && owned != nullptr", "true"),
        ("print maybe.value()", "4"),
        ("print fixed[1]", "6"),
        ("print couple", "{first = 1, second = 99 'c'}"),
        ("print triple", 'std::tuple containing = {[0] = 1, [1] = "two", [2] = 3.5}'),
        ("print either", 'std::variant [index 1] = {"text"}'),
        ("print pooled", '"pooled"'),
        ("print *kept", "1048576"),
        ("print shape->side", "5"),
        ("print/r numbers", "{<std::_Vector_base<int, …_M_start = 0x…"),
        # A tree that leads in a circle, and claims to be endless.
        ("print tangled", "std::map with …5 elements = {[1] = 1, [1] = 1, …...}"),
        ("print -elements unlimited -- tangled", "std::map with …...}"),
        ("complete print owned->na", "print owned->name"),
        ("complete print shapes::detail::sc", "print shapes::detail::scale"),
    ], *crashed(arch, compiler=compiler), arch=arch)


@pytest.mark.parametrize("arch, compiler", [("x86_64", "gcc"), ("x86_64", "clang"), ("arm", "gcc")])
def test_names_mean_what_the_language_says(arch, compiler):
    program = programs.build("classes.cc", arch, "-g -std=c++17", compiler)
    answers.check([
        ("print both.x", "`x' is ambiguous: more than one base class has it."),
        ("print both.Second::x", "2"),
        ("print twice.x", "`x' is ambiguous…"),
        ("print (First *)&twice", "`First' is ambiguous…"),
        ("print joined.level", "2"),
        ("print joined.Root::level", "1"),
        ("print joined.shared", "7"),
        ("print *(Root *)&joined", "{_vptr…Root = 0x…>, level = 1, shared = 7}"),
        ("print outer::version", "4"),
        ("print outer::Holder::count", "9"),
        ("print alias::deep", "5"),
        ("ptype outer::holder", "…\n    operator bool(void) const;\n    void take(void) &&;\n}"),
        ("print virtual_method", "&virtual table offset 0"),
        ("print no_method", "NULL"),
        ("print both.*field * 3", "6"),
        ("print (&joined)->*root_field", "7"),
        ("whatis both.*no_field", "type = int"),
        ("print both.*no_field", "The pointer to member is null."),
        ("print joined.*no_method", "The pointer to member is null."),
        ("print joined.*field", "The pointer to member is not for the object's class."),
        ("print both.*member", "non-pointer-to-member value used…"),
        ("print member + local", "16"),
        ("print *this", "{member = 11}"),
        ("print ::member", "-1"),
    ], program, programs.crash(program, arch=arch), arch=arch)


def test_members_are_called_and_assigned_through_pointers(arch):
    program = programs.build("classes.cc", arch, "-g -std=c++17")
    with stubs.serve(arch, program) as stub:
        answers.check([
            (f"target remote {stub.address}", "…"), ("break main", "…"), ("continue", "…"),
            ("print (joined.*virtual_method)()", "20"),
            ("print both.*field = 5", "5"),
            ("print ((&both)->*adjusted_method)(100)", "105"),
            ("print joined.Root::act()", "1"),
            ("print &Second::x", "&Second::x"),
            ("print joined.*&Hiding::level", "2"),
            ("print (long)&Root::shared == (long)root_field", "true"),
            ("print &Hiding::shared", "No pointer to member can lead to `shared'…"),
            ("print Second::x", 'Cannot reference non-static field "x"'),
            ("print sizeof(Second::x)", "4"),
            ("print {!field, !no_field, no_field == 0, field == &Second::x}",
             "{false, true, true, true}"),
            ("print field = nullptr", "NULL"),
            ("print field = &First::x", "Invalid cast."),
            ("print no_method = &Root::act", "&virtual table offset 0"),
            ("print (joined.*no_method)()", "20"),
            ("print (adjusted_method = 0) != 0", "false"),
            ("print (both.*(adjusted_method = &Second::plus))(1)", "6"),
            ("print reinterpret_cast<Second &>(both).x", "1"),
            ("print static_cast<Second &>(both).x", "5"),
            ("set var spare.level = 3", ""),
            ("print (joined = spare).level", "3"),
            ("print *(Root *)&joined = root", "Copying bytes would damage…virtual table…"),
            ("print root = joined", "Copying bytes would damage…virtual table…"),
            ("print root = {1, 2}", "Copying bytes would damage…virtual table…"),
            ("print joined.act()", "30"),
        ], program, arch=arch)


def test_methods_and_overloads_are_called():
    answers.check([
        (f"break objects.cc:{programs.line_of('objects.cc', 'the crash')}", "…"),
        ("run", "…Breakpoint 1, …"),
        ("print shape->sides()", "4"),
        ("print sides()", "4"),
        ("print area(2)", "50"),
        ("print square.area(2.0)", "-50"),
        ("print square.area()", "Cannot resolve method area to any overloaded instance"),
        ("print Shape::id == id", "true"),
        ("print Square::area(2)", "50"),
        ("print (Square *)(Shape *)this == this", "true"),
        ("print *maybe == maybe.value()", "true"),
        ("print *never", "There is no element 0 among 0."),
        ("print {numbers == values, numbers == none, jagged[0] == jagged[1]}",
         "{true, false, false}"),
        ("print {spelt == spelt, triple == triple, either == either, hashed == hashed}",
         "{true, true, true, true}"),
        ("print {maybe == maybe, maybe == never, never == never}", "{true, false, true}"),
        ("print values[2] = 4", "4"),
        ("print numbers == values", "false"),
        ("print tangled == tangled", "The objects are too large or incomplete to compare."),
        ("print brief = lengthy", "Copying bytes would damage…may own memory…"),
        ("print owned = unowned", "Copying bytes would damage…may own memory…"),
        ("print items[0] = *owned", "Copying bytes would damage…may own memory…"),
        ("print either = either", "Copying bytes would damage…may own memory…"),
        ("print digits = other_digits", "std::tuple containing = {[0] = 3, [1] = 4}"),
        ('print broad == L"x"', "A wide string can only be printed…"),
        ("print twice(4)", "8"),
        ("print twice(1.5f)", "3.25"),
        ("print bump(plain)", "11"),
        ("print tries = 20", "20"),
        ("print plain", "20"),
        ("print numbers[0] = 9", "9"),
        ("print flags[1] = true", "true"),
        ("print flags", "…{true, true, true}"),
    ], crashed()[0])


@pytest.mark.parametrize("arch, compiler", [("x86_64", "gcc"), ("x86_64", "clang"), ("arm", "gcc")])
def test_overloads_are_those_that_the_compiler_picks(arch, compiler):
    program = programs.build("overloads.cc", arch, "-g -std=c++17", compiler)
    runner = [] if arch == "x86_64" else programs.emulator(arch)
    picks = [line.split(" -> ")
             for line in subprocess.check_output([*runner, program], text=True).splitlines()]
    refusals = subprocess.run(["clang++", "-fsyntax-only", "-DAMBIGUOUS", "overloads.cc"],
                              text=True, cwd=programs.SOURCES, capture_output=True).stderr
    assert len(re.findall("error: .*(?:is ambiguous|multiple base classes)", refusals)) == sum(
        pick == "ambiguous" for _, pick in picks) > 0
    if compiler == "clang":  # which does not describe `using` in a class
        picks = [(call, "ambiguous" if call == "middle.put(1)" else pick) for call, pick in picks]
    with stubs.serve(arch, program) as stub:
        answers.check([
            (f"target remote {stub.address}", "…"), ("break main", "…"), ("continue", "…"),
            *[(f"print {call}", "… is ambiguous…" if pick == "ambiguous" else pick)
              for call, pick in picks],
            ("print two(1, 2)", "The call is ambiguous; cast its arguments to choose among two(…, "
                                "two(…)."),
            ("print base.put(1L)", "…among put(int), put(long) const."),
            ("print f(base)", "Cannot resolve function f to any overloaded instance"),
            ("print only(1)", "The argument is not of the parameter's class…"),
            # C++ would want a cast of an address that is typed as a number.
            ("print text(1)", "…among text(…char *), text(…char *)."),
            ("print base.put((void *)buffer) == base.put(buffer)", "true"),
        ], program, arch=arch)


def test_a_method_is_not_called_from_an_unreliable_frame():
    answers.check([
        ("run", "…SIGSEGV…"),
        ("set unwind methods frame-pointer", ""),
        ("up", "#1 …Widget::run…UNRELIABLE…"),
        ("print this->run(1)", "Not calling with values from an UNRELIABLE frame: …"),
        ("print run(1)", "Not calling with values from an UNRELIABLE frame: …"),
        ("print both.plus(1)", "3"),
    ], programs.build("classes.cc", flags="-g -std=c++17"))
