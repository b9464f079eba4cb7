"""The files of the corpora with human summaries."""

from gazelens.catalogue.origins import PinnedFile, PinnedGroup, Repository

_GUM_NEWS = """
    afghan asylum clock crane defector election expo flag hackers homeopathic ie9 imprisoned
    iodine korea lanterns nasa questionnaire sensitive soccer stampede taxes warhol warming
    worship
"""
GUM = (
    PinnedGroup(
        "GUM_news_{}.conllu",
        Repository("amir-zeldes/gum", "72ce5ac14978a324c2fd18d49484e65292cbe316"),
        "dep/GUM_news_{}.conllu",
        tuple(_GUM_NEWS.split()),
        "cadb8e3f18f98ef2647f0baf0c153a2f38ae869270d64c6280992d9ea7185739",
    ),
)

WRITER_SUMMARIES = (
    PinnedFile(
        "writer_summaries.json",
        Repository(
            "Tiiiger/benchmark_llm_summarization", "4e87890ed070c7db3dd5c1125adb5bde0ccd2eb1"
        ),
        "writer_summaries.json",
        "9071a2e3628cfc22aa22bad2f394351e270393b892c6b9185a24d969dc67491f",
    ),
)
