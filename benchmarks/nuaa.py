"""The NUAA set (Tan, Li, Liu and Jiang, 2010), whose names are ID_glasses_pose_sitting_frame."""


def frames_by_sitting(folder):
    """For each person a list of sittings, each a webcam video's frames in the order of time."""

    def order(file):
        person, glasses, pose, sitting, frame = file.stem.split("_")
        return person, sitting, glasses, pose, int(frame)

    people = {}
    for file in sorted(folder.glob("*/*.jpg"), key=order):
        person, sitting, *_ = order(file)
        people.setdefault(person, {}).setdefault(sitting, []).append(file)
    return {person: list(sittings.values()) for person, sittings in people.items()}
