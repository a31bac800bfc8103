import math
from dataclasses import replace

import pytest
import torch
from torch import nn

from benchmarks.papers.siformer import patient
from signserve_models.siformer.attention import SelfAttention, probsparse, sample_size
from signserve_models.siformer.config import SiformerConfig
from signserve_models.siformer.encoder import Distil
from signserve_models.siformer.layers import CrossAttention, Positions
from signserve_models.siformer.model import Siformer
from signserve_training.recipe import load_recipe

PAPER = load_recipe("siformer-paper").model
SMALL = replace(PAPER, feedforward=16)
INPUTS = (42, 42, 24)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def streams(frames=8, signs=2):
    return [torch.randn(signs, frames, values) for values in INPUTS]


def test_the_paper_recipe_has_the_papers_sizes():
    model = Siformer(INPUTS, 204, 100, PAPER)

    def layer(width):  # attention, a feed-forward network of 2048, and two norms
        return 4 * width * (width + 1) + 2 * 2048 * width + 2048 + width + 4 * width

    for encoder, width in zip(model.encoders, INPUTS, strict=True):
        assert sum(p.numel() for p in encoder.parameters()) == 204 * width + 3 * layer(width) + 2 * width
    assert model.decoder.query.shape[-1] == 108 and len(model.decoder.layers) == 2
    assert model.eval()(streams(204)).shape == (4, 2, 100)


@pytest.mark.parametrize("config", [SiformerConfig(), SMALL])
def test_each_encoder_sees_only_its_own_part(config):
    model, before = Siformer(INPUTS, 8, 5, config).eval(), streams()
    after = [before[0], before[1] + torch.randn_like(before[1]), before[2]]
    for index in range(model.depth):
        before, after = model.layer(index, before), model.layer(index, after)
    assert [torch.equal(a, b) for a, b in zip(before, after, strict=True)] == [True, False, True]


def test_the_three_positional_encodings():
    by_frame, by_element, absolute = (Positions(kind, 8, 4) for kind in ("frame", "element", "absolute"))
    table = by_frame(torch.zeros(8, 4))
    assert (table == table[:, :1]).all() and len(table[:, 0].unique()) == 8 and 0 <= table.min() <= table.max() < 1
    assert by_frame.table.shape == (8, 4) and by_frame.table.requires_grad  # every entry trains freely
    table = by_element(torch.zeros(8, 4))
    assert (table == table[:1]).all() and len(table[0].unique()) == 4
    # At frame 2 the angles are 2 × (1 and 0.01), scaled by 4/8.
    assert absolute.table[2].tolist() == pytest.approx([math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)])
    assert not list(absolute.parameters())


def test_probsparse_by_hand():
    assert (sample_size(204), sample_size(4)) == (30, 4)
    query, key, value = (
        torch.tensor(x).view(1, 1, 3, 1) for x in ([0.1, math.log(2), 0.2], [0.0, 1, 2], [7.0, 14, 21])
    )
    # Judged on key 2, the middle query is the most peaked. Its weights are 1 : 2 : 4; the others get the mean.
    assert probsparse(query, key, value, torch.full((3, 1), 2)).flatten().tolist() == pytest.approx([14, 17, 14])


def test_probsparse_is_random_only_in_training():
    attention, x = SelfAttention(6, 2, 64, sparse=True), torch.randn(1, 64, 6)
    assert not torch.equal(attention(x), attention(x))
    assert torch.equal(attention.eval()(x), attention(x))


@pytest.mark.parametrize("sparse", [False, True])
def test_attention_is_not_causal_and_keeps_each_frames_own_output(sparse):
    attention, x = SelfAttention(6, 2, 32, sparse).eval(), torch.randn(1, 32, 6)
    later = torch.cat([x[:, :-1], x[:, -1:] + 3], 1)
    assert not torch.allclose(attention(x)[0, 0], attention(later)[0, 0])
    assert len(attention(x)[0].unique(dim=0)) > 16


def test_the_one_query_shortcut_is_ordinary_attention():
    ours, plain = CrossAttention(12, 3), nn.MultiheadAttention(12, 3, batch_first=True)
    plain.load_state_dict(
        {
            "in_proj_weight": torch.cat([ours.query.weight, ours.key.weight, ours.value.weight]),
            "in_proj_bias": torch.cat([ours.query.bias, torch.zeros(24)]),
            "out_proj.weight": ours.project_out.weight,
            "out_proj.bias": ours.project_out.bias,
        }
    )
    query, memory = torch.randn(2, 1, 12), torch.randn(2, 7, 12)
    torch.testing.assert_close(ours(query, memory), plain(query, memory, memory)[0])


def test_distilling_by_hand():
    distil = Distil(1).eval()
    distil.steps[0].load_state_dict({"weight": torch.tensor([[[1.0, 0, 0]]]), "bias": torch.zeros(1)})
    # Each frame takes the one before it, in a circle: −1, −2, 3, 1. Then ELU, and the largest of each three.
    result = distil(torch.tensor([-2.0, 3, 1, -1]).view(1, 4, 1))
    assert result.flatten().tolist() == pytest.approx([math.exp(-1) - 1, 3], abs=1e-4)


def test_a_pyramids_stacks_end_at_one_length():
    model = Siformer(INPUTS, 16, 5, replace(SMALL, distil=True))
    assert model.memory(model.layer(0, streams(16))).shape == (2, 4 + 4 + 4, 108)


@pytest.mark.parametrize(("patience", "depths"), [(0, [4, 4, 4]), (1, [2, 3, 4]), (2, [3, 4, 4])])
def test_each_encoder_has_its_own_patience_and_the_decoder_answers(patience, depths):
    model, x = Siformer(INPUTS, 8, 3, replace(SMALL, layers=4)).eval().requires_grad_(False), streams(signs=1)
    for part, labels in enumerate([(0, 0, 0, 0), (1, 2, 2, 0), (0, 1, 0, 1)]):
        for leave, label in zip(model.exits, labels, strict=True):
            leave.parts[part].over_features.weight.zero_()
            leave.parts[part].over_features.bias.copy_(torch.eye(3)[label])
            leave.parts[part].over_frames.weight.fill_(1)
    logits, ran = patient(model, x, patience)
    assert ran == depths
    assert torch.allclose(logits, model(x)[-1]) == (patience == 0)
