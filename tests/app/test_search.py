import random

from faceward.app.people.search import WordIndex, words


def test_words_lose_case_and_accents_and_keep_other_scripts():
    assert words("Zoë O'Brien-STRAßE_2") == ["zoe", "o", "brien", "strasse", "2"]
    assert words("한글 ガ") == ["한글", "ガ"]


def test_names_are_found_in_plain_letters_and_as_they_are_written():
    names = ["Søren", "Łukasz", "Yılmaz", "Đorđević", "O'Brien", "D’Arcy", "Иван", "Þór"]
    typed = ["soren", "LUKASZ", "yilmaz", "dordevic", "obrien", "darcy", "ivan", "thor"]
    index = WordIndex((str(number), name) for number, name in enumerate(names))
    for number, queries in enumerate(zip(names, typed, strict=True)):
        for query in queries:
            assert [e.partition(" ")[2] for e in index.search(words(query), "", 9)] == [str(number)]


def test_pages_of_a_search_equal_a_look_at_everyone():
    dice = random.Random(0)

    def text(count):
        return " ".join("".join(dice.choices("abc", k=dice.randint(1, 3))) for _ in range(count))

    names = {f"{text(1)}-{n}": text(3) for n in range(200)}
    index = WordIndex(names.items())
    for _ in range(200):
        changed = dice.choice(list(names))
        index.remove(changed)
        names[changed] = text(2)
        index.add(changed, names[changed])

        prefixes, found = words(text(dice.randint(1, 2))), []
        while page := index.search(prefixes, found[-1] if found else "", 7):
            found += page
        assert sorted(entry.partition(" ")[2] for entry in found) == sorted(
            person_id
            for person_id, name in names.items()
            if all(any(w.startswith(p) for w in words(f"{person_id} {name}")) for p in prefixes)
        )
