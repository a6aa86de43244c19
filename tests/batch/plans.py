"""What a test wants to know of an enrollment plan."""


def usable(plan):
    return {e.person_id: [i.file.name for i in e.items if not i.refusal] for e in plan}


def refusals(plan):
    return {item.row: item.refusal.message for entry in plan for item in entry.refused}
