"""The training loop."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import structlog
import torch
from tokenizers import Tokenizer
from torch.nn import functional

from export.encoder import load_bert
from gateway.detectors.rules.odds import TOPIC_CENTRE, TOPIC_SLOPE
from models.encoder import SentenceEncoder
from models.scorer import Scorer
from training.rules.batches import Batch, as_read, batches
from training.rules.subjects import LANGUAGES, Subject

log = structlog.get_logger()


@dataclass(frozen=True)
class Recipe:
    steps: int = 600
    rank: int = 16
    learning_rate: float = 1.5e-3
    ordinary_a_batch: int = 24
    mine_every: int = 150
    """Steps between searches of ordinary mail for the sentences that the model gets wrong."""
    near_miss_topic_weight: float = 0.3
    seed: int = 0


class Trainee:
    """The scorer with its tokeniser, on the best device at hand."""

    def __init__(self, weights: Path, rank: int) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.scorer = Scorer(SentenceEncoder(load_bert(weights)))
        for layer in self.scorer.encoder.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.bfloat16()  # Once, where autocast would convert them at every step.
        self.scorer.adapt(rank)
        self.scorer.to(self.device).eval()
        self._tokenizer = Tokenizer.from_file(str(weights / "tokenizer.json"))
        self._tokenizer.no_padding()

    def read(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Unit vectors and fact log-odds. Texts of like length run together, to save padding."""
        ids = [torch.tensor(self._tokenizer.encode(text).ids) for text in texts]
        order = torch.tensor([len(row) for row in ids]).argsort()
        table = self.scorer.encoder.bert.embeddings.word_embeddings
        vectors, facts = [], []
        for group in order.split(21):
            rows = [ids[index] for index in group]
            padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
            # Few distinct shapes, because the CPU's kernels are compiled for each.
            padded = functional.pad(padded, (0, -padded.shape[1] % 4), value=-1).to(self.device)
            with torch.autocast(self.device.type, torch.bfloat16):
                vector, fact = self.scorer(table(padded.clamp(min=0)), (padded >= 0).float())
            vectors.append(vector)
            facts.append(fact.float())
        back = order.argsort()
        return functional.normalize(torch.cat(vectors))[back], torch.cat(facts)[back]


def fit(
    trainee: Trainee,
    subjects: Sequence[Subject],
    ordinary: Sequence[str],
    recipe: Recipe,
    checkpoint: Callable[[int], None],
) -> None:
    chance = random.Random(recipe.seed)
    parameters = [weight for weight in trainee.scorer.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(parameters, recipe.learning_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1 - step / recipe.steps)
    )
    # Real mail does disclose pay and prices. It is held against the other rules only, or the model
    # would learn that nothing written in a real person's style is ever a secret.
    foreign = torch.tensor([not subject.universal for subject in subjects], device=trainee.device)
    with torch.no_grad():
        rules, _ = trainee.read([as_read(subject.rule["en"][0]) for subject in subjects])
    hard: list[str] = []
    for step, batch in enumerate(islice(batches(subjects, ordinary, chance), recipe.steps), 1):
        mail = chance.sample(hard, min(len(hard), recipe.ordinary_a_batch * 2 // 3))
        mail += chance.sample(ordinary, recipe.ordinary_a_batch - len(mail))
        loss = _loss(trainee, batch, mail, rules, foreign, recipe)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
        if step % 25 == 0:
            log.info("training", step=step, of=recipe.steps, loss=round(loss.item(), 3))
        if step % recipe.mine_every == 0 and step < recipe.steps:
            checkpoint(step)
            pool = chance.sample(ordinary, min(len(ordinary), 8000))
            hard = sorted({*hard, *_hardest(trainee, pool, rules[foreign])})


def _loss(
    trainee: Trainee,
    batch: Batch,
    mail: list[str],
    rules: torch.Tensor,
    foreign: torch.Tensor,
    recipe: Recipe,
) -> torch.Tensor:
    """Also brings the batch's rows of `rules`, the latest vector of every rule, up to date."""
    texts = [batch.wordings, [example.text for example in batch.examples], mail]
    vectors, facts = trainee.read([text for group in texts for text in group])
    wordings, sentences, mail_vectors = vectors.split([len(group) for group in texts])
    _, sentence_facts, mail_facts = facts.split([len(group) for group in texts])
    own = torch.tensor([example.subject for example in batch.examples], device=trainee.device)
    discloses = torch.tensor([example.discloses for example in batch.examples]).to(facts)
    by_language = wordings.view(len(batch.subjects), len(LANGUAGES), -1).transpose(0, 1)
    rules[batch.subjects] = functional.normalize(by_language.detach().sum(dim=0))

    loss = functional.binary_cross_entropy_with_logits(sentence_facts, 0.02 + 0.96 * discloses)
    weights = discloses + recipe.near_miss_topic_weight * (1 - discloses)
    is_own = functional.one_hot(own, len(batch.subjects)).bool()
    for batch_rules in by_language:
        topic = _topic(sentences, batch_rules)
        which = functional.cross_entropy(topic, own, reduction="none")
        odds = _both(topic, sentence_facts)
        wrong = odds.masked_fill(is_own & discloses.bool()[:, None], -torch.inf).logsumexp(dim=1)
        missed = functional.softplus(-odds[is_own]) * discloses
        loss = loss + (which * weights + missed + functional.softplus(wrong) / 2).mean() / 2
    alarms = _both(_topic(mail_vectors, rules[foreign]), mail_facts).logsumexp(dim=1)
    return loss + functional.softplus(alarms - 1).mean() / 2


@torch.no_grad()
def _hardest(trainee: Trainee, pool: list[str], rules: torch.Tensor) -> list[str]:
    vectors, facts = trainee.read(pool)
    worst = _both(_topic(vectors, rules), facts).amax(dim=1)
    return [pool[index] for index in worst.topk(len(pool) // 12).indices]


def _topic(sentences: torch.Tensor, rules: torch.Tensor) -> torch.Tensor:
    return TOPIC_SLOPE * (sentences @ rules.T - TOPIC_CENTRE)


def _both(topic: torch.Tensor, facts: torch.Tensor) -> torch.Tensor:
    """`gateway.detectors.rules.odds.both`, in torch."""
    return -torch.logaddexp(-topic, -facts[:, None])
