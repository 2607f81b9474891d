"""When a chat was last used, in few words."""

from datetime import date


def day_text(moment: float) -> str:
    day, today = date.fromtimestamp(moment), date.today()
    in_full = f"{day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")
    return {0: "today", 1: "yesterday"}.get((today - day).days, in_full)
