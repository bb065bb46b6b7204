"""Words that only hold a sentence together.

General lists also drop words that carry a technical question: `system`, `find`, `empty`, `move`,
`not`, `off`, `before`. Here `us` stays too, since it is a country.
"""

_BY_KIND = (
    "a an the this that these those such some any",
    "i me my mine myself we our ours ourselves you your yours yourself yourselves",
    "he him his himself she her hers herself it its itself they them their theirs themselves",
    "am is are was were be been being do does did doing have has had having",
    "can could may might must shall should will would",
    "what which who whom whose when where why how there here",
    "and or but nor so if as than then because though although however whether",
    "of to in on at by for from with about into onto upon via",
    "also just very too quite rather really please",
)
STOP_WORDS = frozenset(" ".join(_BY_KIND).split())
