"""ELAN files, written by another library than ours."""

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
