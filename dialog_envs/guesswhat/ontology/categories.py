"""COCO's 80 object categories and 12 supercategories (Lin et al. 2014)."""

_CATEGORIES_BY_KIND = {
    "person": "1 person",
    "vehicle": "2 bicycle, 3 car, 4 motorcycle, 5 airplane, 6 bus, 7 train, 8 truck, 9 boat",
    "outdoor": "10 traffic light, 11 fire hydrant, 13 stop sign, 14 parking meter, 15 bench",
    "animal": "16 bird, 17 cat, 18 dog, 19 horse, 20 sheep, 21 cow, 22 elephant, 23 bear, 24 zebra, 25 giraffe",
    "accessory": "27 backpack, 28 umbrella, 31 handbag, 32 tie, 33 suitcase",
    "sports": "34 frisbee, 35 skis, 36 snowboard, 37 sports ball, 38 kite, 39 baseball bat, 40 baseball glove, "
    "41 skateboard, 42 surfboard, 43 tennis racket",
    "kitchen": "44 bottle, 46 wine glass, 47 cup, 48 fork, 49 knife, 50 spoon, 51 bowl",
    "food": "52 banana, 53 apple, 54 sandwich, 55 orange, 56 broccoli, 57 carrot, 58 hot dog, 59 pizza, 60 donut, "
    "61 cake",
    "furniture": "62 chair, 63 couch, 64 potted plant, 65 bed, 67 dining table, 70 toilet",
    "electronic": "72 tv, 73 laptop, 74 mouse, 75 remote, 76 keyboard, 77 cell phone",
    "appliance": "78 microwave, 79 oven, 80 toaster, 81 sink, 82 refrigerator",
    "indoor": "84 book, 85 clock, 86 vase, 87 scissors, 88 teddy bear, 89 hair drier, 90 toothbrush",
}
_ENTRIES = [
    (kind, *entry.split(" ", 1)) for kind, entries in _CATEGORIES_BY_KIND.items() for entry in entries.split(", ")
]

KINDS = tuple(_CATEGORIES_BY_KIND)  # COCO's supercategories, which action and observation names call "kind"
CATEGORIES = tuple(name for _, _, name in _ENTRIES)
COCO_IDS = tuple(int(coco_id) for _, coco_id, _ in _ENTRIES)
KIND_BY_CATEGORY = tuple(KINDS.index(kind) for kind, _, _ in _ENTRIES)
N_CATEGORIES = len(CATEGORIES)
