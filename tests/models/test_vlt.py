"""VLT's formulas, each against an example worked by hand."""

import math
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file

from signserve.errors import SignserveError
from signserve_models.vlt import losses
from signserve_models.vlt.config import VltConfig
from signserve_models.vlt.fronts import SpatialAttention, Vgg
from signserve_models.vlt.local_transformer import (
    DepthwiseConvolution,
    LocalAttention,
    LocalLayer,
    context,
    gaussian_bias,
)
from signserve_models.vlt.model import Vlt
from signserve_training.tasks.start_weights import start_front

SMALL = VltConfig(channels=2, width=16, heads=2, feedforward=8, dropout=0)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def everywhere(x):
    return torch.ones(x.shape[:2], dtype=torch.bool)


def pictures(count, side=32):
    return torch.randint(256, (count, side, side, 3), dtype=torch.uint8)


def test_the_gaussian_bias():
    assert gaussian_bias(torch.tensor([0.0, 1, -3]), 6).tolist() == pytest.approx([0, -1 / 18, -0.5])


def bare_attention(**switches):
    """Queries are all ones and keys all zero, and values pass unchanged."""
    config = VltConfig(width=2, heads=1, dropout=0, query_convolution=0, **switches)
    attention = LocalAttention(config, 2).requires_grad_(False)
    for parameter in attention.parameters():
        parameter.zero_()
    attention.query.bias.fill_(1)
    attention.value.weight.copy_(torch.eye(2))
    attention.project_out.weight.copy_(torch.eye(2))
    return attention


def test_local_attention_weighs_near_frames_more():
    x, near, far = torch.tensor([[[1.0, 0], [0, 1], [0, 0]]]), math.exp(-0.5), math.exp(-2)
    assert bare_attention(relative=0)(x, everywhere(x))[0, 0].tolist() == pytest.approx(
        [1 / (1 + near + far), near / (1 + near + far)]
    )
    assert bare_attention(relative=0, local=False)(x, everywhere(x))[0, 0].tolist() == pytest.approx([1 / 3, 1 / 3])


def test_relative_positions_are_clipped_and_added_to_keys_and_values():
    attention, x = bare_attention(relative=1, local=False), torch.zeros(1, 3, 2)
    attention.relative_keys[2] = math.log(2) / math.sqrt(2)  # every later frame weighs double
    attention.relative_values.copy_(torch.tensor([[0.0, 9], [0, 0], [5, 0]]))
    assert attention(x, everywhere(x))[0].flatten().tolist() == pytest.approx([4, 0, 2.5, 2.25, 0, 6])


def test_the_depthwise_convolution():
    convolution, x = DepthwiseConvolution(2, 3), torch.tensor([[[1.0, 1], [2, 2], [3, 3]]])
    convolution.load_state_dict({"convolution.weight": torch.tensor([[[1.0, 1, 1]], [[1, 0, 0]]])})
    assert convolution(x, everywhere(x))[0].T.tolist() == [[3, 6, 5], [0, 1, 2]]


def test_a_bounded_layer_sees_exactly_its_context():
    config = replace(SMALL, reach=(6, 0), query_convolution=0)
    x = torch.randn(1, 30, 16, requires_grad=True)
    LocalLayer(config, 20)(x, everywhere(x))[0, 15].square().sum().backward()
    assert context(config, 20) == (8, 2) and x.grad[0].any(1).nonzero().flatten().tolist() == list(range(7, 18))


def test_spatial_attention():
    attention = SpatialAttention().eval().requires_grad_(False)
    attention.convolution.weight.zero_()[0, :, 3, 3] = torch.tensor([1.0, -1])
    # The channels' means are ln 3 and 0, so their weights are 3/4 and 1/4.
    maps = torch.tensor([2 * math.log(3), 0, -1, 1]).view(1, 2, 1, 2)
    expected = torch.tensor([2 * math.log(3) - (1.5 * math.log(3) - 0.25), 1 - 0.25]).sigmoid()
    torch.testing.assert_close(attention(maps).flatten(), expected, atol=1e-5, rtol=0)


def test_vgg11_has_its_published_size_and_attends_at_28_by_28():
    assert sum(p.numel() for p in Vgg(VltConfig()).features.parameters()) == 9_225_984
    features, masks = Vgg(SMALL)(pictures(2, 224))
    assert (features.shape, masks.shape) == ((2, 16), (2, 1, 28, 28))


def test_heatmaps_as_filters_shut_out_the_rest_of_the_picture():
    front, some = Vgg(replace(SMALL, spatial="heatmaps")).eval(), pictures(2)
    shut, open_ = (front(some, torch.full((2, 1, 4, 4), value))[0] for value in (0.0, 1.0))
    assert torch.equal(shut[0], shut[1]) and not torch.equal(open_[0], open_[1])


def test_padding_changes_nothing():
    model, some = Vlt(5, 3, SMALL).eval(), pictures(11)
    together, alone = model(some, torch.tensor([4, 7]), embed=True), model(some[:4], torch.tensor([4]), embed=True)
    torch.testing.assert_close(together.exits[-1][0, :4], alone.exits[-1][0], atol=1e-5, rtol=0)
    torch.testing.assert_close(together.embeddings[1][0], alone.embeddings[1][0], atol=1e-5, rtol=0)


def test_ctc():
    # "a" by aa, a– or –a: 1 − 0.6². Two a's cannot fit in two frames, and count as zero.
    logits = torch.tensor([0.4, 0.6]).log().expand(2, 2, 2)
    assert losses.ctc(logits, torch.tensor([2, 2]), [[0], [0, 0]]).item() == pytest.approx(-math.log(0.64) / 2)


def test_heatmaps_and_sac():
    maps = losses.heatmaps(torch.tensor([[[9 / 27, 0], [1, 1], [math.nan, math.nan]]]), 28, 14)[0, 0]
    # σ is two cells.
    assert [maps[0, 9], maps[0, 11], maps[2, 11], maps[27, 27]] == pytest.approx(
        [1, math.exp(-0.5), math.exp(-1), 1], abs=1e-5
    )
    assert losses.sac(torch.tensor([0.5, 0.5]), torch.tensor([1, 0.4])).item() == pytest.approx(0.13)


def test_sec_and_its_stopped_anchor():
    visual, sequential = (
        torch.tensor([[1.0, 0], [0, 1]], requires_grad=True),
        torch.tensor([[1.0, 0], [-0.6, 0.8]], requires_grad=True),
    )
    assert losses.sec_gaps(visual, sequential).tolist() == pytest.approx([0 - 1.6, 0.2 - 1])
    (loss := losses.sec(visual, sequential)).backward()
    assert loss.item() == pytest.approx(0.8) and visual.grad is None and sequential.grad.any()


def test_visual_alignment_leaves_out_the_blank_and_the_padding():
    main = torch.tensor([[[8 * math.log(3), 0, 50], [9, 1, 1]]], requires_grad=True)
    (loss := losses.visual_alignment(main, torch.zeros(1, 2, 3, requires_grad=True), torch.tensor([1]))).backward()
    assert (
        loss.item() == pytest.approx(64 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)), rel=1e-5) and main.grad is None
    )


@pytest.mark.parametrize("save", [save_file, torch.save], ids=["safetensors", "pth"])
def test_imagenet_weights_load_from_a_file(save, tmp_path):
    published = {f"features.{name}": value for name, value in Vgg(SMALL).features.state_dict().items()}
    assert "features.25.weight" in published and "features.26.running_var" in published  # VGG11's last
    save(published, path := tmp_path / ("vgg.safetensors" if save is save_file else "vgg.pth"))
    start_front(model := Vlt(5, 3, SMALL), str(path))
    assert torch.equal(model.front.features[25].weight, published["features.25.weight"])
    with pytest.raises(SignserveError, match=r"has no features\.0\.weight of the shape"):
        start_front(Vlt(5, 3, replace(SMALL, channels=4)), str(path))
