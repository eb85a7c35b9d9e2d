"""PTX text as a sequence of tokens."""

import re

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z) | \.section\b[^}]*}?
      | ( \.(?:loc|file|version|target|address_size)\b[^\n]*
        | "[^"\n]*"? | [0-9]+\.[0-9]*[eE][-+][0-9]+ | [%$\w.]+(?:::[\w.]+)* | \S )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Tokens:
    """Raises ValueError or IndexError where the text is not as expected."""

    def __init__(self, text: str) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token]
        self.position = 0

    @property
    def has_more(self) -> bool:
        return self.position < len(self._tokens)

    def context(self) -> str:
        return " ".join(self._tokens[max(self.position - 4, 0) : self.position + 2])[:120]

    def peek(self) -> str:
        return str(self._tokens[self.position])

    def next(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise ValueError(token)

    def skip_past(self, token: str) -> None:
        self.position = self._tokens.index(token, self.position) + 1
