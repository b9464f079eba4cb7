"""The files of the corpora that task models learn from: sentiment, relations and questions."""
# ruff: noqa: E501

from gazelens.catalogue.origins import Archive, PinnedFile, Repository, files_in

SST = files_in(
    Repository("prrao87/fine-grained-sentiment", "a4401669eecbe9dda494faf36afe1e6a0b065a38"),
    "data/sst",
    {
        "sst_dev.txt": "ba0d66e70e51daca3b371a5b3da3d0d0534f03d935d0570fb43fa3ae117bd773",
        "sst_test.txt": "ae78588874d7653eb416992014ccc9ead5d3540e3f83158186202c9a5bf9461b",
        "sst_train.txt": "1e30d2895f7b1569f9faa42a5e7b0da03dab41439cff08c65b6eb11c8f9ba707",
    },
)

_RELATIONSHIPS = Repository(
    "davidsbatista/Annotated-Semantic-Relationships-Datasets",
    "ad883cbbaf4e342326b444347cf7d035012a4f4e",
)

RELATIONS = files_in(
    Archive(_RELATIONSHIPS, "datasets/wikipedia_datav1.0.tar.gz"),
    "wikipedia_datav1.0",
    {
        "wikipedia.test": "30f553ee81bab73e95d3df0f07698e8ac47aeb5a32b14b414390b429181c3529",
        "wikipedia.train": "30fa80f23da377e9692f039667d936bc38b40e903398df56fcd7e8de18794473",
    },
)

_XQUAD = Repository("google-deepmind/xquad", "7d30520c717524000f0d9d2f9c10a069acd9d285")
SQUAD = (
    PinnedFile(
        "train-v1.1-first50.json",
        Repository("syb3181/BiDAF", "9ace6c2ab1a48bab53dd8f5d2a0d8c0a937e0c3e"),
        "data/train/small.json",
        "a6521fe939d0a022e2c988dca45a01bfe2d7240f43e8c95725a0443ca9f3018b",
    ),
    PinnedFile(
        "xquad.en.json",
        _XQUAD,
        "xquad.en.json",
        "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29",
    ),
)

_MCTEST = Repository("mcobzarenco/mctest", "3e6896c23d1e4dcac8cfa6d9f5c993fb05be3d1b")
MCTEST = files_in(
    _MCTEST,
    "data/MCTest",
    {
        "mc160.dev.ans": "5817e74822ddf69ef0e08d667ccc6d1ab74c0f69213d722bb15b14bf7ca440ca",
        "mc160.dev.tsv": "74730a1eea007ae854170524db5002abb6677e944584666eea194afe3e410416",
        "mc160.test.tsv": "eae8d167c51bcb75d6c28a72194398ee27935b3a1784a094670903835e6b0b4e",
        "mc160.train.ans": "8cda8ed11db06727b0f437b6f87205fb4d83f4c02bcdec7f3f7dd2fdfb277225",
        "mc160.train.tsv": "4a131bb34a3e15f6042792a6771dae860eb31e3fc8ef03244aa080a4f7c57acc",
        "mc500.dev.ans": "fa39fd87bca26b938f1d08c14100ed2dca6b1dd258c16bf5cd706dbcc056c30c",
        "mc500.dev.tsv": "08066a80514e0cd76bd69ed37ae4a01d36656d780c9d98e22e91d8a4fa9d01a6",
        "mc500.test.tsv": "8c19f41afe3214b3daf2508b400f42cf818cd6a806d064d8cd10cfc37a76863d",
        "mc500.train.ans": "0abaa1cb98bcc1c12c8c65ff8d0848e8279473fe806f7b7f68cb1aa292265314",
        "mc500.train.tsv": "9586018203c23e854df19624784fdf6676313eb7531d5f1068723238c7970f49",
    },
) + files_in(
    _MCTEST,
    "data/MCTestAnswers",
    {
        "mc160.test.ans": "2991731c0e627e85d0cab7947f8a4c81791456d4ffcb7375f3ffeeab5a6ca447",
        "mc500.test.ans": "f348cd47681ec2cb03429c2de6448519d4c63f39577fe2ef5f0dfb19692c5908",
    },
)

ONESTOPQA = files_in(
    Repository("berzak/onestop-qa", "7a058755e1ff0d3f835a67109c669c7e294d4239"),
    "annotations/annotated_articles",
    {
        "101-year-old-bottle-message.txt": "b676a47bbe53c070ff354ada4d287a2ae306eec0bd9056fe3f8c1d4e961fd8dc",
        "A-new-form-of-lie-detector-test.txt": "a067596726e6a7fe322c073e3eca51f9183571912d0341a9227c55aafa272896",
        "Autumn-born-children-better-at-sport-says-study.txt": "ed236952e8dbd5084f35d10a43bdaeb2735f37f31cc1a482e31d704b7451c341",
        "Bangladeshi-organization-delivers-a-lesson-on-ending-child-labor.txt": "daee6e15d608b960f62920c640de261ed4cb2f4be871d8c5227a872249094cb4",
        "Bolivians-demand-the-right-to-chew-coca-leaves.txt": "9bc83582afd9b5263cea9624b344c7cc6a45a90b5177e1e0385259b3cba2943d",
        "Bright-future-for-astrotourism.txt": "239c5ea8bf423d845fd6b3ace2095f562a420e4c1dcd84721af24c02f27137f2",
        "Can-the-US-electric-bike-market-get-a-jump-start.txt": "808006fa6cf07a51a292175964186cdbe13e3bfff4327542b7ef73773a5315d4",
        "Four-new-elements-find-a-place-on-periodic-table.txt": "74f06ca93c8ab7997530242c85d94df3070b2f9e716e6a3aa073247d38c1d305",
        "Google-introduces-its-driverless-car.txt": "3f3ad0aa5516898edd7255d3a9cac6e1cbcb16a44b8953a28ec91dbac3d382e4",
        "Hundreds-hurt-after-meteorite-falls-to-earth.txt": "391b87e892d3de6e9c1eca9d8a9e26646cbd1285a872f7666de986331632ebc8",
        "Inky-the-octopus-escapes-from-aquarium.txt": "63bb6d0244adf7c81b4f1697f3a5686815b928152c2f86ca8d0cbccbb5cd35f1",
        "Insects-could-be-the-planets-next-food-source.txt": "7142e8cacf2e97f36f238a53d7be14e120274723ec9bfef723a7f4ad99bd2251",
        "Japan-calls-time-on-long-hours-work-culture.txt": "9f3080096df743616e0fe9b954c1e8316241333dc929a83fa5df4425b78f16d3",
        "John-Lewis-Christmas-advert-2015.txt": "a1030e4a23e62e31ab138fed625cc9514dc1057e124f1745aee4c9254352da16",
        "Love-hormone-helps-autistic-children-bond-with-others.txt": "e78f514f1a2917e08ad22285481844174c7cd255be89f63c1656642059304786",
        "Man-falls-just-short-in-patriot-game-to-be-100-percent-French.txt": "bdba8c5235cc2b7c3c3b9d613adbb7144541021c322b4ce19db06adf5d39940b",
        "Morocco-poised-to-become-a-solar-superpower.txt": "89c3b05aaa2805a71b982fefa29344f2a5f4935e8fcac2d8c556f0e74099646a",
        "Nepals-tiger-population-on-the-rise.txt": "06cbcce8fd878711d42a2296501a1da9ded219d5f0a1c137e8cfb75740e2b826",
        "On-the-trail-of-the-wolf.txt": "603ef7fca87c864a535b8f38f8d7f2951fa2e1d56da9e61aaba8c2b1e73416e8",
        "Philip-pullman-illegal-downloading-is-moral-squalor.txt": "51a32ea646d4bc5125dafc92d5428b673b3f58b14cb1132ca0d453dbe20f46ab",
        "Rwandan-women-whip-up-popular-ice-cream-business.txt": "5299cbac7388b5ae3839565af17bbf1f1821f9ef074616edd69b6198b5365404",
        "Spain's-robin-hood.txt": "44a4c9b8b86626b142c88a2efdf281a2811c598ef3b44f96a8d0767a7b88ad96",
        "Swarthy-blue-eyed-caveman-revealed.txt": "9ccca529a7c0d844572183052009c57b530c712b8009b3ef59b3f97436be84f5",
        "The-Greek-island-where-time-is-running-out.txt": "fd6b6fadf434fac4391a6cd8512326f42ff48fd01d01f08cd19803facaa89e01",
        "The-secrets-of-the-mystery-shopper.txt": "e0c4b015b822ac745366d9e9a3f28aec4253a7183d022cc7e259145969b44c67",
        "Vienna-named-worlds-top-city-for-quality-of-life.txt": "fa5798ef17418fc4117ef6eb5256b2f74d28c58f2ce4ee4337cb430f0762146d",
        "Wealth-therapy-for-the-rich.txt": "bdc504b9a26045a82cb69b68bb92dae65eec17caaf209bc2baf94e607a28501c",
        "Why-is-Sweden-closing-its-prisons.txt": "bdb467014bff326a92d1794e528c448e36eaf74f6c8154d06774b1841ca37ec1",
        "Why-you-should-start-work-at-10am.txt": "08cf555f285ddd2d24317dd00b281db5f036eb37cc56ea191726e33cf86ae58c",
        "Will-drones-soon-be-delivering-packages-to-your-doorstep.txt": "f9fea204e89ac0adf62ca3026b425afdc187dcd16f63139d9fc0d44ae5843ec9",
    },
)
