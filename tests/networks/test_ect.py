"""ECT against the paper's equations, written out again in NumPy."""

import numpy as np
import pytest
import torch

from gearwatch_calibration.training.ect import paper_schedule
from gearwatch_models.networks.ect import Ect, Tokeniser
from gearwatch_models.shapes import NARROW_ECT, PAPER_ECT


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = Ect(PAPER_ECT, 1, 2048, 9).double().eval().requires_grad_(False)
    for parameter in network.parameters():  # or every LayerNorm would be the same
        parameter += 0.05 * torch.randn_like(parameter)
    return network


def linear(x, layer):
    return x @ layer.weight.numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def layer_norm(x, layer):
    normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + layer.eps)
    return normal * layer.weight.numpy() + layer.bias.numpy()


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def spatial_reduction(x, layer, ratio):
    groups = [np.concatenate(x[i : i + ratio]) for i in range(0, len(x) - ratio + 1, ratio)]
    return layer_norm(linear(np.array(groups), layer.merge), layer.norm)


def attention(x, context, layer, head_count):
    q, k, v = linear(x, layer.query), linear(context, layer.key), linear(context, layer.value)
    parts = [slice(32 * j, 32 * (j + 1)) for j in range(head_count)]
    heads = [softmax(q[:, j] @ k[:, j].T / np.sqrt(32)) @ v[:, j] for j in parts]
    return linear(np.concatenate(heads, axis=1), layer.output)


def run(module, x):
    return module(torch.from_numpy(x)[None])[0].numpy()


def tokens(count, width):
    return np.random.default_rng(1).standard_normal((count, width))


def test_it_has_the_published_number_of_parameters(network):
    assert sum(parameter.numel() for parameter in network.parameters()) == 751_882


@pytest.mark.parametrize(
    ("length", "token_counts"), [(1024, [121, 58]), (2048, [249, 122]), (3072, [377, 186])]
)
def test_it_takes_each_published_length(length, token_counts):
    network = Ect(PAPER_ECT, 1, length, 9)
    sequence = torch.randn(3, 1, length)
    assert network.head(network(sequence)).shape == (3, 9)
    for stage, width, count in zip(network.stages, (64, 256), token_counts, strict=True):
        sequence = stage(sequence)
        assert sequence.shape == (3, width, count)


def test_spatial_reduction_is_equation_6(network):
    layer, x = network.stages[0].blocks[0].attention.reduce, tokens(249, 64)
    assert run(layer, x).shape == (62, 64)
    np.testing.assert_allclose(run(layer, x), spatial_reduction(x, layer, 4), atol=1e-10)


def test_first_stage_attention_is_equation_5(network):
    layer, x = network.stages[0].blocks[1].attention, tokens(249, 64)
    expected = attention(x, spatial_reduction(x, layer.reduce, 4), layer, head_count=2)
    np.testing.assert_allclose(run(layer, x), expected, atol=1e-10)


def test_second_stage_block_is_equations_2_4_and_7(network):
    block, x = network.stages[1].blocks[2], tokens(122, 256)
    attended = layer_norm(x + attention(x, x, block.attention, head_count=4), block.attention_norm)
    hidden = np.maximum(linear(attended, block.mlp[0]), 0)
    assert hidden.shape == (122, 64)
    expected = layer_norm(attended + linear(hidden, block.mlp[2]), block.mlp_norm)
    np.testing.assert_allclose(run(block, x), expected, atol=1e-10)


def test_sequence_pooling_is_equation_10(network):
    x = tokens(122, 256)
    expected = softmax(linear(x, network.pooling.score).T) @ x
    np.testing.assert_allclose(run(network.pooling, x), expected[0], atol=1e-10)


def test_the_rate_warms_for_three_epochs_then_falls_as_a_cosine():
    schedule = paper_schedule(epochs=30, steps_per_epoch=10)
    rates = np.array([schedule.rate_at(step) for step in range(schedule.steps)]).reshape(30, 10)
    assert (rates == rates[:, :1]).all()
    np.testing.assert_allclose(rates[:3, 0], [5e-4 / 3, 10e-4 / 3, 5e-4])
    np.testing.assert_allclose(rates[3:, 0], 2.5e-4 * (1 + np.cos(np.pi * np.arange(27) / 27)))


@pytest.mark.parametrize("length", [9, 12, 16, 40])
def test_a_tokeniser_is_a_convolution_however_few_its_tokens(length):
    stage = NARROW_ECT.stages[1].model_copy(update={"stride": 2})
    tokeniser, sequence = Tokeniser(stage, 5, length), torch.randn(3, 5, length)
    expected = torch.conv1d(sequence, tokeniser.weight, tokeniser.bias, stride=2)
    torch.testing.assert_close(tokeniser(sequence), expected.transpose(1, 2))
