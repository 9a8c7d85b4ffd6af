"""The two default tasks: keys with values, and questions on passages. All their facts are made up."""

import numpy as np

from jaxbias.agents.retrieval.trials import RIVALS, KeyValueTrial, Trial

NOUNS = """
river market window garden doctor engine island letter pocket ticket basket bottle bridge button camera candle
carpet castle cheese circle coffee corner cotton desert dinner dragon farmer finger flower forest friend guitar hammer
harbor helmet jacket jungle kitchen ladder lawyer lemon lion magnet marble meadow mirror monkey mountain museum needle
ocean office orange oven palace paper pencil pepper piano pillow pilot planet plate potato prison puzzle rabbit radio
ribbon rocket saddle sailor salad school shadow silver soldier spider spoon square stadium station statue stone street
sugar summer table teacher temple tiger tomato tower train tunnel turtle valley village violin wagon wallet water
wheel winter wizard apple arrow baker banana barrel beach bean bear bell bench berry bicycle bird blanket boat bone
book boot bowl bread brick broom brush bucket butter cabin cake camel canal carrot cave chain chair chalk cherry chest
chicken church cliff clock cloud coal coat coin copper corn cream crown curtain deer desk diamond door drum duck eagle
elbow fence field fire fish flag flute fork fountain frog fruit gate ghost glass glove goat gold grape grass heart hill
honey horse hotel house insect iron jewel judge kettle king knife lake lamp leaf leather library lock lunch milk moon
mouse nail nest nurse onion painter park pearl picture pipe pond queen rain rice ring road robot roof rope rose salt
sand sheep shell ship shirt shoe smoke snake snow soap sock soup star steam steel storm sword tent thread tooth towel
tree truck uncle wall whale wheat wind wolf wood wool""".split()
STARTS = "Bel Dor Fen Gar Hal Kel Lor Mar Nor Pel Ros Sel Tor Var Wen Ald Bran Cor Esk Thal".split()
ENDS = "wick mere ford dale holm stead bury combe haven moor ley brook field gate mouth ridge".split()
YEARS, COUNTS = [str(year) for year in range(1702, 1989)], [str(count) for count in range(112, 989)]
FACTS = (
    (
        "The bridge at {} was finished in {}, after floods had twice swept away its piers.",
        "When was the bridge at {} finished?",
        YEARS,
    ),
    (
        "Most of the trade of {} is in {}, which barges carry down to the coast.",
        "What does {} mostly trade in?",
        "timber barley wool slate cider tin linen cheese".split(),
    ),
    (
        "The school of {} stands beside the old mill, and has {} pupils this year.",
        "How many pupils does the school of {} have?",
        COUNTS,
    ),
    (
        "Every year in {1}, {0} holds a fair that fills the square for three days.",
        "In which month does {} hold its fair?",
        "January February April June July August October November".split(),
    ),
    (
        "The flag of {} shows a golden {} above two wavy lines.",
        "Which animal is on the flag of {}?",
        "fox heron stag otter boar falcon salmon horse".split(),
    ),
    (
        "A fire in {1} destroyed the library of {0}, though most books were saved.",
        "When did the library of {} burn?",
        YEARS,
    ),
    (
        "The lighthouse near {} is painted {}, so that ships can see it in fog.",
        "What color is the lighthouse near {}?",
        "red yellow green black orange blue purple pink".split(),
    ),
    (
        "Visitors to {} can climb the {} steps of its tower for a view of the lake.",
        "How many steps does the tower of {} have?",
        COUNTS,
    ),
    (
        "The museum in {} is known for its collection of {}, given by a local family.",
        "What does the museum in {} collect?",
        "clocks maps coins fossils violins dolls swords stamps".split(),
    ),
    (
        "The ferry from {} sails only on {}, and not at all in rough weather.",
        "On which day does the ferry from {} sail?",
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(),
    ),
)


def key_value_trials(pairs: int, count: int, seed: int) -> list[Trial]:
    words, trials = _enough(NOUNS, 2 * (pairs + RIVALS)), list[Trial]()
    for number in range(count):
        chosen = (
            np.random.default_rng([seed, number]).choice(words, (pairs + RIVALS, 2), replace=False).tolist()
        )
        (relevant, *rest), (key, value) = (f"{key}: {value}" for key, value in chosen), chosen[0]
        others, spares, wrong = rest[: pairs - 1], rest[pairs - 1 :], [own for _, own in chosen[1:pairs]]
        trials.append(
            KeyValueTrial(f"What is the {key}?", (value,), relevant, *map(tuple, (others, spares, wrong)))
        )
    return trials


def passage_trials(passages: int, count: int, seed: int) -> list[Trial]:
    """As from a retriever, about a third of the other passages are on the question's topic, and of another town."""
    towns, trials = (
        _enough([start + end for start in STARTS for end in ENDS], passages + RIVALS),
        list[Trial](),
    )
    for number in range(count):
        random, topic = np.random.default_rng([seed, number, 1]), number % len(FACTS)
        town, *elsewhere = random.choice(towns, passages + RIVALS, replace=False).tolist()
        sentence, question, values = FACTS[topic]
        answer, texts, offered = str(random.choice(values)), [], []
        for other in elsewhere:
            form, _, own = FACTS[topic if random.random() < 0.25 else random.integers(len(FACTS))]
            value = str(random.choice([one for one in own if one != answer]))
            texts.append(form.format(other, value))
            offered += [value] * (own is values and len(texts) < passages)
        rest = texts[: passages - 1], texts[passages - 1 :], dict.fromkeys(offered)
        trials.append(
            Trial(question.format(town), (answer,), sentence.format(town, answer), *map(tuple, rest))
        )
    return trials


def _enough(words: list[str], needed: int) -> list[str]:
    """Past the words that there are, each is numbered."""
    return (
        words
        if needed <= len(words)
        else [f"{word}{at}" for at in range(-(-needed // len(words))) for word in words]
    )
