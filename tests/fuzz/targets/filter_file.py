"""Seeds for filter_file.c: stencil files and pipeline files."""

SEEDS = [
    "// clfilter stencil: Erodes\n// param radius int_axes default=1 min=0 max=50: how far\n"
    "// notes: one\n// notes: two\n// example 3d: radius=1,2\n\nfloat stencil(stencil_params p);",
    "\ufeff/* Mine. */\r\n//\tclfilter stencil: x\r\n// radius: r, 2, 0\r\n// output: f32\r\n"
    "// param r int default=1: r\r\n// param mode choice choices='a|b' default=b: m\r\n"
    "// border: wrap\r\n//\r\nstencil_params",
    "# clfilter pipeline: Sharpens\n# param sigma float_axes default=1 min=0: s\n# border: mirror\n"
    "# param amount float default=-1e-3: a\n# input mask optional: m\n# example: mask=@side\n\n"
    "gaussian sigma=$sigma border=$border ! @b ;\n"
    "@in ! expr f=a + $amount * b b=@b c=@mask type=$in.type",
    '# clfilter pipeline: x\n# param f formula default="a > 1 ? 2 : a": f\n# param k matrix '
    "default=1,2/3,4: k\n# param on bool optional: o\n# param t text default=u8: t\n"
    "convolve kernel=$k normalize=$on ! expr f='2 * $f' ! convert type=$t ! unsharp ! fuzzed",
]
WORDS = (
    "// # clfilter stencil pipeline param input radius: output: border: notes: example: 3d "
    "default= min= max= choices= float int bool choice text int_list formula $ $in.type @in fuzzed "
    "optional 0 -1 1000 1001 2147483648 1e39 nan"
)
