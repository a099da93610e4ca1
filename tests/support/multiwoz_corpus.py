"""One synthetic dialog in both corpus formats."""


def build_convlab_turn(acts, booked=False):
    return {"text": "…", "dialog_act": acts, "metadata": {"hotel": {"book": {"booked": [{"ref": "X"}] * booked}}}}


def build_unified_turn(speaker, *acts, booked=False):
    keys = ("intent", "domain", "slot", "value")
    acts = {"categorical": [dict(zip(keys, act, strict=False)) for act in acts], "binary": []}
    return {"speaker": speaker, "dialogue_acts": acts, "booked": {"hotel": [{"ref": "X"}] * booked}}


CONVLAB = {
    "synthetic": {
        "log": [
            build_convlab_turn({"Hotel-Inform": [["Price", "Cheap"], ["Area", "do nt care"]]}),
            build_convlab_turn({"Booking-Request": [["Stay", "?"], ["Day", "?"]]}),
            build_convlab_turn({"Hotel-Inform": [["Stay", "2"]]}),
            build_convlab_turn({}),
            build_convlab_turn({"Hotel-Inform": [["Day", "monday"]]}),
            build_convlab_turn({"Booking-Book": [["Ref", "X"]], "general-reqmore": [["none", "none"]]}, booked=True),
            build_convlab_turn({"Train-Request": [["Ticket", "?"]]}),
            build_convlab_turn({"Train-OfferBooked": [["Ticket", "4"], ["Ref", "Y"]]}, booked=True),
        ]
    }
}
UNIFIED_TURNS = [
    build_unified_turn("user", ("inform", "hotel", "price range", "cheap"), ("inform", "hotel", "area", "dontcare")),
    build_unified_turn("system", ("request", "hotel", "book stay"), ("request", "hotel", "book day")),
    build_unified_turn("user", ("inform", "hotel", "book stay", "2")),
    build_unified_turn("system"),
    build_unified_turn("user", ("inform", "hotel", "book day", "monday")),
    build_unified_turn("system", ("inform", "hotel", "ref", "X"), ("book", "hotel", ""), ("reqmore", "general", "")),
    build_unified_turn("user", ("request", "train", "price")),
    build_unified_turn(
        "system", ("inform", "train", "price"), ("inform", "train", "ref"), ("book", "train", ""), booked=True
    ),
]
