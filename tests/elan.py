"""ELAN files, written by other code than the product's."""

import pympi


def write_eaf(path, tiers, media=None, origin_ms=None, participant=None):
    """`tiers` has each one's (start_ms, end_ms, text)."""
    document = pympi.Eaf()
    if media:
        document.add_linked_file(f"file:///C:/Users/x/{media}", f"./{media}", "video/mp4", origin_ms)
    for name, annotations in tiers.items():
        document.add_tier(name, part=participant)
        for annotation in annotations:
            document.add_annotation(name, *annotation)
    path.parent.mkdir(parents=True, exist_ok=True)
    document.to_file(str(path))
    return document


def eaf_text(tiers, slots, media=("rec.mp4",), unit="milliseconds", origin_ms=0):
    """For what pympi cannot write.

    `tiers` has each one's attributes and annotations. One is (id, text, first slot, last slot), or (id, text, the id
    that it refers to, the id before it). `slots` has each one's time, or None.
    """

    def annotation(name, text, first, second):
        if isinstance(first, int):
            kind, links = "ALIGNABLE", f'TIME_SLOT_REF1="ts{first}" TIME_SLOT_REF2="ts{second}"'
        else:
            kind, links = "REF", f'ANNOTATION_REF="{first}"' + f' PREVIOUS_ANNOTATION="{second}"' * bool(second)
        value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
        return f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {links}>{value}</{kind}_ANNOTATION></ANNOTATION>'

    links = "".join(f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/c/{name}" TIME_ORIGIN="{origin_ms}"/>' for name in media)
    values = ("" if time is None else f'TIME_VALUE="{time}"' for time in slots)
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="ts{n}" {value}/>' for n, value in enumerate(values))
    body = "".join(f"<TIER {head}>{''.join(annotation(*each) for each in own)}</TIER>" for head, own in tiers.items())
    header = f'<HEADER TIME_UNITS="{unit}">{links}</HEADER>'
    return f"<ANNOTATION_DOCUMENT>{header}<TIME_ORDER>{order}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"
