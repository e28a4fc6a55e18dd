"""Formulas, code and icons come out as a reader sees them."""

import pytest

from crawlproject.extract.html.content import content_of
from crawlproject.extract.html.markdown import markdown_of
from crawlproject.model import Selectors

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
ANNOTATED = rf'<math><semantics>{HALF}<annotation encoding="application/x-tex">\frac12</annotation></semantics></math>'
FORMULAS = {
    f'<span class="katex"><span class="katex-mathml">{ANNOTATED}</span><span class="katex-html">21</span></span>':
        r"\frac12",
    '<span class="mwe-math-element"><span class="mwe-math-mathml-inline" style="display: none">'
    r'<math alttext="{\displaystyle 7x}"><mn>7</mn><mi>x</mi></math></span>'
    r'<img class="mwe-math-fallback-image-inline" src="/1.svg" alt="{\displaystyle 7x}"></span>': "7x",
    f'<span class="MathJax_Preview">1/2</span><span class="MathJax"><nobr>21</nobr><span class="MJX_Assistive_MathML">'
    f'<math>{HALF}</math></span></span><script type="math/tex">1 \\over 2</script>': r"1 \over 2",
    '<mjx-container jax="CHTML"><mjx-math aria-hidden="true">21</mjx-math>'
    f"<mjx-assistive-mml><math>{HALF}</math></mjx-assistive-mml></mjx-container>": r"\frac{1}{2}",
    '<mjx-container jax="SVG"><svg><g data-latex="e^x"></g></svg></mjx-container>': "e^x",
    '<img class="latex" src="/latex.php" alt="a+b">': "a+b",
    "<math><mn>2</mn><mo>×</mo><msup><mn>10</mn><mn>3</mn></msup></math>": "2×10^{3}",
    "<math><msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup><mo>−</mo><msqrt><mi>y</mi></msqrt></math>":
        r"x_{i}^{2}-\sqrt{y}",
    "<math><mi>sin</mi><mo>&#x2061;</mo><mover><mi>x</mi><mo>^</mo></mover></math>": r"\sin \hat{x}",
    "<math><msup><mrow><mi>a</mi><mi>b</mi></mrow><mn>2</mn></msup><mroot><mi>x</mi><mn>3</mn></mroot></math>":
        r"{ab}^{2}\sqrt[3]{x}",
    "<math><mfenced><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></mfenced></math>":
        r"(\begin{matrix} 1 & 2 \end{matrix})",
}  # fmt: skip


def markdown(markup):
    return markdown_of(*content_of(markup, "http://h.test/", Selectors("body"), is_rendered=False))


@pytest.mark.parametrize("markup", FORMULAS)
def test_a_formula_stands_once_as_tex(read, markup):
    page = f"<p>Take {markup} of it"
    assert read(page).text == f"Take ${FORMULAS[markup]}$ of it"
    assert markdown(page).replace("`", "") == f"Take ${FORMULAS[markup]}$ of it"


def test_a_displayed_formula_has_a_line_of_its_own(read):
    page = f'<p>So<span class="katex-display"><span class="katex">{ANNOTATED}</span></span>holds'
    assert read(page).text == "So\n$$\\frac12$$\nholds"
    assert markdown(page) == "So\n\n$$\\frac12$$\n\nholds"


def test_deep_mathml_loses_no_symbol(read):
    assert read(f"<math>{'<mrow><mi>x</mi>' * 400}").text.count("x") >= 400


CODE = [
    '<pre><span class="linenos">1</span>if a:\n<span class="linenos">2</span>\n'
    '<span class="linenos">3</span>  b()</pre>',
    '<table><tr><td class="linenos"><div class="linenodiv"><pre>1\n2\n3</pre></div>'
    "<td><pre>if a:\n\n  b()</pre></table>",
    '<pre><span style="display:flex"><span style="user-select:none">1</span><span>if a:\n</span></span>'
    '<span style="display:flex"><span>\n</span></span><span style="display:flex"><span>  b()\n</span></span></pre>',
    '<pre class="line-numbers"><button>Run</button>if a:<br><br>  b()</pre>',
    '<div><div><button class="btn">Copy code</button></div><pre>if a:\n\n  b()</pre></div>',
    '<code style="display:block;white-space:pre">if a:\n\n  b()</code>',
    '<div style="white-space: pre-wrap; font-family: monospace">if a:\n\n  b()</div>',
    '<div><code class="hljs">if a:\n\n  b()</code></div>',
    "<p><code>if a:<br><br>&nbsp;&nbsp;b()</code></p>",
    '<div><div class="cm-line">if a:</div>\n<div class="cm-line"><br></div>\n<div class="cm-line">  b()</div></div>',
    '<div class="fragment"><div class="line"><span class="lineno">  1</span>if a:</div>\n<div class="line"></div>\n'
    '<div class="line"><span class="lineno">  3</span>  b()</div><div class="ttc">About b</div></div>',
    "<table>"
    + "".join(
        f'<tr>\n<td class="lines-num">{n}</td>\n<td class="lines-code"><code>{line}\n</code></td>\n</tr>'
        for n, line in enumerate(["if a:", "", "  b()"], 1)
    )
    + "</table>",
]


@pytest.mark.parametrize("markup", CODE)
def test_code_keeps_its_lines_and_has_no_gutter_or_button(read, markup):
    assert read(markup).text == "if a:\n\n  b()"
    assert markdown(markup) == "```\nif a:\n\n  b()\n```"


def test_a_diff_keeps_its_signs(read):
    rows = (
        f'<tr><td><span data-type-marker="{sign}"></span><td class="lines-code">a = {n}' for n, sign in enumerate("-+")
    )
    assert read(f"<table>{''.join(rows)}</table>").text == "-a = 0\n+a = 1"


TEXTS = {
    '<div class="katex">Take <math><mi>x</mi></math> of it</div>': "Take $x$ of it",
    "<pre>\n \n\t\n  a</pre>": "  a",
    '<div class="gutter">42</div><p>boats': "42\nboats",
    '<div style="white-space:pre-wrap">Dear   Ann,\nhello</div>': "Dear Ann, hello",
    "<p>Use <code>a\nb</code> here <button>Run</button>": "Use a b here Run",
    '<h2><span class="material-icons">local_shipping</span>Delivery</h2>': "Delivery",
    '<i class="material-symbols-outlined">home</i>a': "a",
    '<mat-icon class="mat-icon" data-mat-icon-type="font">menu</mat-icon>a': "a",
    "$459<sup>.99</sup> $12<sup>50</sup> <sup>$</sup>5 2<sup>10</sup>": "$459.99 $12.50 $5 2^10",
    "2<sup>n+1</sup>x 10<sup>-3</sup> so<sup>3-5</sup>": "2^(n+1) x 10^-3 so^3-5",
    '<i class="icon">&#xe801;</i>Open 吉&#xe801;田': "Open 吉\ue801田",
    '<div class="fragment"><div class="line">A slide</div></div><div class="fragment"><p>b</div>': "A slide\nb",
    "<li><input type=checkbox disabled checked> a<li><input type=checkbox disabled> b<li><input type=checkbox> c":
        "☒ a\n☐ b\nc",
    '<span class="a-offscreen">$10.99</span><span aria-hidden="true">$10<span>99</span></span>': "$10.99",
    '<span class="sr-only">Price</span> <span aria-hidden="true">$10</span>': "Price $10",
}  # fmt: skip


@pytest.mark.parametrize("markup", TEXTS)
def test_only_what_is_drawn_differently_is_rewritten(read, markup):
    assert read(markup).text == TEXTS[markup]


CELLS = {
    '<svg role="img" aria-label="Not included"><path d="M0 0"/></svg>': "Not included",
    "<svg><title>Included</title></svg>": "Included",
    '<i class="fa fa-check"></i>': "✓",
    '<div><i class="fa-solid fa-xmark"></i></div>': "✗",
    '<svg><use href="/icons.svg#close"/></svg>': "✗",
    '<span class="material-icons">done</span>': "✓",
    '<img src="/img/tick.png" alt="">': "✓",
    '<input type="checkbox" checked disabled>': "✓",
    '<i class="fa fa-check"></i> 5': "5",
    '<svg><use href="#icon-minus"/></svg>': "–",
    '<span class="no-wrap"></span>': "",
    '<img src="/cross-country.jpg" alt="A race">': "![A race](http://h.test/cross-country.jpg)",
}


@pytest.mark.parametrize("cell", CELLS)
def test_an_icon_that_is_all_of_a_cell_is_named(cell):
    assert markdown(f"<table><tr><th>a<th>b<tr><td>c<td>{cell}</table>").endswith(f"| c | {CELLS[cell]} |")


@pytest.mark.parametrize(
    ("stray", "expected"), [("", "| a | b |\n| --- | --- |\n| c | d |"), ("<p>e</p>", "a\n\nb\n\nc\n\nd\n\ne")]
)
def test_a_table_by_its_roles_is_one_if_its_cells_hold_all_its_text(stray, expected):
    head = "<div role=row><div role=columnheader>a</div><div role=columnheader>b</div></div>"
    body = "<div role=rowgroup><div role=row><div role=cell>c</div><div role=cell>d</div></div></div>"
    assert markdown(f"<div role=table>{head}{body}{stray}</div>") == expected


@pytest.mark.parametrize("selector", [".log", ".log code"])
def test_a_selector_may_name_code(selector):
    markup = '<p>Menu<pre class="log"><code>pump 4\n  is dry</code></pre>'
    content, base = content_of(markup, "http://h.test/", Selectors(selector), is_rendered=False)
    assert (content.text, markdown_of(content, base)) == ("pump 4\n  is dry", "```\npump 4\n  is dry\n```")
