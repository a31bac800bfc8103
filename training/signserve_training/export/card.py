"""What the model cards of every kind of bundle share. A card is a list of paragraphs."""

LIMITS = """## Limits

- It names signs. It does not translate, and is no substitute for an interpreter.
- Keypoints hold no facial expression or mouthing, which carry grammar and tell some signs apart.
- It knows only the signers and the styles of its data. Accuracy by skin tone, age, dialect or motor ability
  has not been measured.
- Do not rely on it where a wrong word could do harm, as in medicine, law or an emergency."""


def markdown_table(rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def card(name: str, summary: str, licence: str, *paragraphs: str) -> str:
    return "\n\n".join([f"# {name}", summary, f"**Licence.** {licence}", *paragraphs]) + "\n"
