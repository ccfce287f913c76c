"""The paper's recurrent captioner (after Karpathy and Fei-Fei, 2015), trained and exported as one step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from rimsight.inspection.captioner import BOUNDARY, CaptionCode
from rimsight.progress import with_bar
from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.space import Space
from rimsight_export.onnx_export import to_onnx_any_size

_HIDDEN = 128
_GIST_AXES = 32
_GIST_DROPOUT = 0.5  # a gist tells the training pictures apart, and would be learnt by heart
_BATCH = 32
_LEAST_STEPS = 600
_PASSES = 20
_LEARNING_RATE = 5e-3
_PADDING = -100


class Step(nn.Module):
    """state' = relu(E word + W state + V picture). A picture of zeros adds nothing."""

    def __init__(self, words: int, picture: int) -> None:
        super().__init__()
        self.word = nn.Embedding(words, _HIDDEN)
        self.state = nn.Linear(_HIDDEN, _HIDDEN)
        self.picture = nn.Linear(picture, _HIDDEN, bias=False)
        self.next_word = nn.Linear(_HIDDEN, words)
        nn.init.normal_(self.word.weight, std=0.1)
        # Starting as the identity, the state carries the picture to words that come late.
        nn.init.eye_(self.state.weight)

    def forward(self, word: Tensor, state: Tensor, picture: Tensor) -> tuple[Tensor, Tensor]:
        state = torch.relu(self.word(word) + self.state(state) + self.picture(picture))
        return self.next_word(state), state


def train_captioner(
    captions: Sequence[Sequence[str]], wholes: Floats, space: Space, chances: Floats, seed: int
) -> tuple[bytes, CaptionCode]:
    """`captions` are each picture's. `chances` are held out, so that they err as they will on the line."""
    sentences = [(row, caption.split()) for row, each in enumerate(captions) for caption in each]
    words = ("", *sorted({word for _, sentence in sentences for word in sentence}))
    numbers = {word: number for number, word in enumerate(words)}
    code = CaptionCode(words, Space(space.centre, space.axes[:_GIST_AXES]))
    pictures = torch.from_numpy(code.picture(wholes, chances)[[row for row, _ in sentences]])
    targets = [torch.tensor([*map(numbers.__getitem__, sentence), BOUNDARY]) for _, sentence in sentences]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = _trained(Step(len(words), pictures.shape[1]), pictures, targets, chances.shape[1])
    example = {"word": torch.tensor([BOUNDARY]), "state": torch.zeros(1, _HIDDEN), "picture": pictures[:1]}
    return to_onnx_any_size(network.eval(), example, None), code


def _trained(network: Step, pictures: Tensor, targets: Sequence[Tensor], tags: int) -> Step:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = max(_LEAST_STEPS, _PASSES * len(targets) // _BATCH)
    for step in with_bar(range(steps), "Training captions", steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        rows = torch.randint(len(targets), (_BATCH,))
        wanted = pad_sequence([targets[row] for row in rows.tolist()], padding_value=_PADDING)
        picture = pictures[rows]
        picture[:, tags:] = nn.functional.dropout(picture[:, tags:], _GIST_DROPOUT)
        word, state, logits = torch.full((_BATCH,), BOUNDARY), torch.zeros(_BATCH, _HIDDEN), []
        for following in wanted:
            output, state = network(word, state, picture)
            logits.append(output)
            word, picture = following.clamp(min=BOUNDARY), torch.zeros_like(picture)
        loss = nn.functional.cross_entropy(torch.cat(logits), wanted.flatten(), ignore_index=_PADDING)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
    return network
