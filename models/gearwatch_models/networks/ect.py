"""ECT, the effective convolutional Transformer. Equation numbers are the paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gearwatch_models.shapes import EctShape, EctStage

_FEW_TOKENS = 4


class SpatialReduction(nn.Module):
    """(6): each `ratio` neighbouring tokens become one. Leftover tokens at the end are dropped."""

    def __init__(self, width: int, ratio: int, token_count: int) -> None:
        super().__init__()
        self.group_count, self.ratio, self.width = token_count // ratio, ratio, width
        self.merge = nn.Linear(ratio * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        whole = tokens[:, : self.group_count * self.ratio]
        groups = whole.reshape(-1, self.group_count, self.ratio * self.width)
        reduced: Tensor = self.norm(self.merge(groups))
        return reduced


class Attention(nn.Module):
    """(3) to (5). Sizes are plain numbers, so the exported graph does no shape arithmetic."""

    def __init__(self, stage: EctStage, token_count: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.head_width = stage.heads, stage.head_width
        self.token_count, self.key_count = token_count, token_count // stage.reduction
        inner_width = stage.heads * stage.head_width
        self.reduce = (
            SpatialReduction(stage.width, stage.reduction, token_count)
            if stage.reduction > 1
            else nn.Identity()
        )
        self.query = nn.Linear(stage.width, inner_width, bias=False)
        self.key = nn.Linear(stage.width, inner_width, bias=False)
        self.value = nn.Linear(stage.width, inner_width, bias=False)
        self.output = nn.Linear(inner_width, stage.width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        context = self.reduce(tokens)
        queries = self._split_heads(self.query(tokens), self.token_count) * self.head_width**-0.5
        keys = self._split_heads(self.key(context), self.key_count)
        values = self._split_heads(self.value(context), self.key_count)
        heads = (queries @ keys.transpose(2, 3)).softmax(dim=-1) @ values
        joined = heads.transpose(1, 2).reshape(-1, self.token_count, self.heads * self.head_width)
        attended: Tensor = self.dropout(self.output(joined))
        return attended

    def _split_heads(self, tokens: Tensor, count: int) -> Tensor:
        return tokens.reshape(-1, count, self.heads, self.head_width).transpose(1, 2)


class Block(nn.Module):
    """(2) and (7): LayerNorm comes after each residual sum."""

    def __init__(self, stage: EctStage, token_count: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(stage, token_count, dropout)
        self.attention_norm = nn.LayerNorm(stage.width)
        self.mlp = nn.Sequential(
            nn.Linear(stage.width, stage.mlp_width),
            nn.ReLU(),
            nn.Linear(stage.mlp_width, stage.width),
            nn.Dropout(dropout),
        )
        self.mlp_norm = nn.LayerNorm(stage.width)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.attention_norm(tokens + self.attention(tokens))
        mixed: Tensor = self.mlp_norm(tokens + self.mlp(tokens))
        return mixed


class Tokeniser(nn.Conv1d):
    """From (batch, width, length) to (batch, tokens, width)."""

    def __init__(self, stage: EctStage, input_width: int, length: int) -> None:
        super().__init__(input_width, stage.width, stage.kernel, stage.stride)
        self.spans = [
            slice(start, start + stage.kernel)
            for start in range(0, length - stage.kernel + 1, stage.stride)  # (1)
        ]

    def forward(self, sequence: Tensor) -> Tensor:
        if len(self.spans) > _FEW_TOKENS:
            return super().forward(sequence).transpose(1, 2)
        # The same sums. ONNX Runtime convolves each window alone, which is slow for a few tokens.
        kernels = self.weight.transpose(1, 2).reshape(self.out_channels, -1)
        steps = sequence.transpose(1, 2)
        patches = torch.cat([steps[:, span] for span in self.spans], dim=1)
        patches = patches.reshape(-1, len(self.spans), self.in_channels * self.kernel_size[0])
        return functional.linear(patches, kernels, self.bias)


class Stage(nn.Module):
    """A convolutional tokeniser and its blocks. Takes and gives (batch, width, length)."""

    def __init__(
        self, stage: EctStage, input_width: int, length: int, *, dropout: float, positions: bool
    ) -> None:
        super().__init__()
        self.tokenise = Tokeniser(stage, input_width, length)
        self.token_count = len(self.tokenise.spans)
        self.norm = nn.LayerNorm(stage.width)
        self.positions = (
            nn.Parameter(0.5 * torch.randn(self.token_count, stage.width)) if positions else None
        )
        self.blocks = nn.Sequential(
            *(Block(stage, self.token_count, dropout) for _ in range(stage.blocks))
        )

    def forward(self, sequence: Tensor) -> Tensor:
        tokens = self.tokenise(sequence)
        if self.positions is not None:
            tokens = tokens + self.positions  # before the norm, which would else erase the level
        encoded: Tensor = self.blocks(self.norm(tokens))
        return encoded.transpose(1, 2)


class SequencePooling(nn.Module):
    """(9) and (10): the tokens' mean, weighted by a softmax over one learnt score each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        pooled: Tensor = self.score(tokens).transpose(1, 2).softmax(dim=-1) @ tokens
        return pooled.flatten(1)


class Ect(nn.Module):
    """Gives the embedding of (batch, channels, length); `head` turns that into logits."""

    def __init__(self, shape: EctShape, channel_count: int, length: int, class_count: int) -> None:
        super().__init__()
        self.stages = nn.Sequential()
        width = channel_count
        for index, size in enumerate(shape.stages):
            positions = shape.positions and index == 0
            stage = Stage(size, width, length, dropout=shape.dropout, positions=positions)
            self.stages.append(stage)
            width, length = size.width, stage.token_count
        self.pooling = SequencePooling(width)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, class_count)

    def forward(self, inputs: Tensor) -> Tensor:
        embeddings: Tensor = self.norm(self.pooling(self.stages(inputs).transpose(1, 2)))
        return embeddings
