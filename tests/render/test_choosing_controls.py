import pytest

from crawlproject.render.decide.controls import Action, Control, action_of
from crawlproject.render.decide.exploring import PressQueue

ROW = ["1", "2", "3"]


@pytest.mark.parametrize(
    "text",
    [
        "Load more", "Show all", "More", "View 12 more replies", "+3 more", "Older posts",
        "Read more…", "Mehr laden", "Weitere Artikel anzeigen", "Voir plus", "Afficher la suite",
        "Cargar más", "Ver mais", "Carica altri", "Meer laden", "Visa fler", "Näytä lisää",
        "Pokaż więcej", "Načíst další", "Daha fazla göster", "Показать ещё", "Завантажити ще",
        "Δείτε περισσότερα", "عرض المزيد", "טען עוד", "और देखें", "加载更多", "もっと見る", "더 보기",
        "ดูเพิ่มเติม", "Xem thêm", "Muat lebih banyak",
    ],
)  # fmt: skip
def test_more_is_known_in_many_languages(text):
    assert action_of(Control(text=text)) is Action.MORE


@pytest.mark.parametrize(
    "text",
    [
        "Delete all", "Add to basket", "Buy more", "Add more", "Sign out", "Log out", "Accept all",
        "Subscribe to read more", "Remove more", "Next", "OK", "Get more for $5", "Continue",
        "Send", "Mehr kaufen", "Alle akzeptieren", "Tout supprimer", "Comprar más", "Удалить все",
        "购买更多", "Play", "Mark all as read", "View basket",
        "We would like to show you more of what we have on offer", "",
    ],
)  # fmt: skip
def test_other_buttons_are_left_alone(text):
    assert action_of(Control(text=text)) is None


@pytest.mark.parametrize(
    ("traits", "action"),
    [
        ({"text": "Ehia atu", "names": "btn js-loadMore"}, Action.MORE),
        ({"label": "Show more"}, Action.MORE),
        ({"text": "Load more", "in_form": True}, Action.MORE),
        ({"text": "Load more", "submits": True}, None),
        ({"text": "Show more", "names": "hx-post"}, None),
        ({"text": "Show more", "region": "cookie-banner"}, None),
        ({"text": "Show more", "in_dialog": True}, None),
        ({"text": "Show more", "expanded": True}, None),
        ({"text": "More", "opens_popup": True, "expanded": False}, None),
        ({"text": "Products", "opens_popup": True, "expanded": False, "in_navigation": True}, Action.DISCLOSURE),
        ({"text": "Specifications", "expanded": False}, Action.DISCLOSURE),
        ({"text": "How do I delete my account?", "expanded": False}, Action.DISCLOSURE),
        ({"text": "Delete account", "expanded": False}, None),
        ({"text": "Country", "role": "combobox", "expanded": False}, None),
        ({"text": "Reviews", "role": "tab"}, Action.TAB),
        ({"text": "Reviews", "names": "tab", "surroundings": "tabs"}, Action.TAB),
        ({"text": "Reviews", "role": "tab", "selected": True}, None),
        ({"text": "Sign out", "role": "tab"}, None),
        ({"text": "2", "surroundings": "navigation Pagination"}, Action.PAGE),
        ({"text": "2", "label": "Seite 2"}, Action.PAGE),
        ({"text": "2", "neighbours": ROW, "follows_list": True}, Action.PAGE),
        ({"text": "2", "neighbours": ROW}, None),
        ({"text": "2", "neighbours": ["Rate this:", *ROW], "follows_list": True}, None),
        ({"text": "2", "neighbours": ROW, "follows_list": True, "surroundings": "star-rating"}, None),
        ({"text": "39", "neighbours": ["38", "39"], "follows_list": True}, None),
        ({"text": "›", "surroundings": "pager"}, Action.NEXT),
        ({"text": "Next page"}, Action.NEXT),
        ({"text": "Next page", "in_form": True}, None),
    ],
)
def test_roles_and_surroundings_count_as_well_as_words(traits, action):
    assert action_of(Control(**traits)) is action


def presses(controls, gains):
    queue, pressed = PressQueue(), []
    while chosen := queue.next(controls()):
        pressed.append(chosen[1].text)
        queue.note(*chosen, gained=len(pressed) <= gains)
    return pressed


def test_a_view_is_finished_before_the_next_replaces_it():
    kinds = [(Action.TAB, "B"), (Action.PAGE, "3"), (Action.PAGE, "1"), (Action.PAGE, "2"), (Action.MORE, "More")]
    controls = [(action, Control(n, text)) for n, (action, text) in enumerate(kinds)]
    assert presses(lambda: controls, gains=1) == ["More", "More", "2", "3", "B"]


def test_buttons_that_are_made_anew_are_not_pressed_for_ever():
    ids = iter(range(1000))
    assert presses(lambda: [(Action.TAB, Control(next(ids), text)) for text in "AB"], gains=99) == ["A", "B"]
    assert len(presses(lambda: [(Action.MORE, Control(next(ids), "More")) for _ in "AB"], gains=0)) == 8
