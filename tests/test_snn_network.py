"""Each part of the network against its equation, and the switches of the whole."""

import math
from functools import partial

import numpy as np
import pytest
import pywt
import torch
import torch.nn.functional as F
from scipy.special import softmax

from sktime_snp.snn import MTSASNN, NormLIF
from sktime_snp.snn.encoders import ImageEncoder, SeriesEncoder
from sktime_snp.snn.fusion import GatedAllocation, JointLearning, WeightAllocation
from sktime_snp.snn.layers import ResidualHead
from sktime_snp.snn.wavelets import Scalogram, WaveletSplit

STEPS = 3


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


@pytest.fixture
def noise(generator):
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64)


def randomised(module, generator):
    for weights in module.double().parameters():
        weights.data += 0.3 * torch.randn(weights.shape, generator=generator)
    return module


def norm_lif(currents, layer):
    """Batch norm and eqs. 2 and 3 in NumPy, for (steps, batch, tokens, features)."""
    standard = (currents - currents.mean((0, 1, 2))) / np.sqrt(currents.var((0, 1, 2)) + 1e-5)
    currents = standard * layer.gain.detach().numpy() + layer.bias.detach().numpy()
    voltage, spikes = 0, np.zeros((STEPS, *currents.shape[1:]))
    for token in range(currents.shape[2]):
        voltage = voltage * layer.memory
        for step in range(STEPS):
            voltage = voltage + (currents[step % len(currents), :, token] - voltage) / 2
            spikes[step, :, token] = voltage >= 1
            voltage = voltage * (voltage < 1)
    return spikes


def linear(x, layer):
    return x @ layer.weight.detach().numpy().T


@pytest.mark.parametrize("wavelet", ["haar", "db2", "sym4", "bior2.2"])
@pytest.mark.parametrize("shape", [(8, 16), (7, 5), (1, 1)])
def test_the_split_equals_pywavelets(wavelet, shape, noise):
    images = noise(2, 3, *shape)
    low, details = pywt.dwt2(images.numpy(), wavelet)
    bands = WaveletSplit(*shape, wavelet).double()(images)
    np.testing.assert_allclose(bands, np.stack([low, *details], 2), atol=1e-5)


def test_the_scalogram_is_the_ricker_transform(noise):
    series, time = noise(64), np.arange(64)
    image = Scalogram(64, scales=3, positions=16).double()(series)
    for row, width in enumerate([2, 4, 8]):
        for column in range(16):
            u = (time - (4 * column + 1.5)) / width
            expected = series.numpy() @ ((1 - u**2) * np.exp(-(u**2) / 2)) / width**0.5
            assert image[row, column].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("memory", [False, True])
def test_the_series_encoder(memory, noise, generator):
    neurons = partial(NormLIF, steps=STEPS, memory=memory)
    encoder = SeriesEncoder(2, 11, 4, 2, 5, neurons, generator)
    encoder, series = randomised(encoder, generator), noise(6, 2, 11)
    padded = np.pad(series.numpy(), ((0, 0), (0, 0), (4, 0)))
    patches = np.stack([padded[..., 3 * n : 3 * n + 6].reshape(6, -1) for n in range(4)], 1)
    first = norm_lif(linear(patches, encoder.embed)[None], encoder.embed_lif)
    expected = norm_lif(linear(first, encoder.mix), encoder.mix_lif)
    np.testing.assert_array_equal(encoder(series).detach().permute(1, 3, 2, 0), expected)


def test_the_image_encoder(noise, generator):
    encoder = ImageEncoder((1, 8, 16), "haar", 4, 5, partial(NormLIF, steps=STEPS), generator)
    encoder, images = randomised(encoder, generator), noise(6, 1, 8, 16)
    low, details = pywt.dwt2(images[:, 0].numpy(), "haar")
    bands = torch.tensor(np.stack([low, *details], 1))
    maps = F.conv2d(bands, encoder.kernel.detach(), stride=(2, 1), padding=1)
    first = norm_lif(maps.flatten(1, 2).mT.numpy()[None], encoder.conv_lif)
    pooled = first.reshape(STEPS, 6, 4, 2, -1).mean(3)
    expected = norm_lif(linear(pooled, encoder.mix), encoder.mix_lif)
    np.testing.assert_array_equal(encoder(images).detach().permute(1, 3, 2, 0), expected)


@pytest.mark.parametrize("tokens", [1, 5, 8])
def test_joint_learning_is_a_product_of_spectra(tokens, noise, generator):
    module, spikes = JointLearning(tokens, 4, generator).double(), noise(2, 4, STEPS, tokens, 6)
    weights = torch.view_as_complex(module.spectra.detach()).numpy()[:, :, None, :, None]
    expected = np.fft.irfft((weights * np.fft.rfft(spikes, axis=3)).sum(0), tokens, axis=2)
    np.testing.assert_allclose(module(spikes).detach().sum(0), expected, atol=1e-12)


def test_the_gated_allocation(noise, generator):
    module = randomised(GatedAllocation(4), generator)
    rates, terms = noise(2, 4, 1, 5, 6).sigmoid(), 0.3 * noise(2, 4, 1, 5, 6)
    s, sigma = rates.numpy(), module.log_sigma.detach().exp().numpy()
    sim = np.exp(-(((s - terms.numpy().sum(0)) ** 2).mean(3) / (2 * sigma**2)).sum(1))
    p = (sim / sim.sum(0))[:, None, :, None]
    j = (2 * p * terms.numpy()).sum(0)
    fused, weights = module(rates, terms)
    np.testing.assert_allclose(weights.detach(), sim / sim.sum(0))
    np.testing.assert_allclose(fused.detach(), 4 * (p * softmax(s * j / 2, axis=1)).sum(0))


def test_the_allocation_of_format_1(noise, generator):
    module = randomised(WeightAllocation(), generator)
    spikes, terms = (noise(2, 4, STEPS, 5, 6) > 0).double(), noise(2, 4, STEPS, 5, 6)
    s, j, sigma = spikes.numpy(), terms.numpy().sum(0), math.exp(module.log_sigma.item())
    p = softmax(np.exp(-((s - j) ** 2).mean((1, 3)) / (2 * sigma**2)), axis=0)
    expected = 4 * (p[:, None, :, None] * softmax(s * j / 2, axis=1)).sum(0)
    fused, weights = module(spikes, terms)
    np.testing.assert_allclose(fused.detach(), expected)
    np.testing.assert_allclose(weights.detach(), p)


@pytest.mark.parametrize("silenced", [0, 1])
def test_a_modality_with_no_weight_does_not_reach_the_head(silenced, noise, generator):
    network = MTSASNN(1, 20, 2, image_shape=(1, 4, 8), generator=generator)
    network, inputs = randomised(network, generator), [noise(6, 1, 4, 8), noise(6, 1, 20)]
    network.dropout, network.allocation.log_sigma.data[silenced] = 0, -10
    before = network(*inputs[::-1])
    for modality in (silenced, 1 - silenced):
        inputs[modality] = noise(*inputs[modality].shape)
        assert torch.equal(network(*inputs[::-1]), before) == (modality == silenced)


def test_the_head_is_residual_and_starts_at_zero(noise, generator):
    head, rates = ResidualHead(7, 5, 3, generator).double(), noise(4, 7)
    assert not head(rates.T).any()
    randomised(head, generator)
    hidden = F.linear(rates, head.hidden, head.hidden_bias).relu()
    expected = F.linear(rates, head.direct, head.bias) + F.linear(hidden, head.residual)
    torch.testing.assert_close(head(rates.T), expected)


@pytest.mark.parametrize(
    ("switches", "stages"),
    [
        ({}, {"image", "series", "fusion"}),
        ({"wavelet": None}, {"image", "series", "fusion"}),
        ({"fusion": False}, {"image", "series"}),
        ({"gated": False, "memory": False}, {"image", "series", "fusion"}),
        ({"modalities": "series"}, {"series"}),
        ({"modalities": "image"}, {"image"}),
    ],
)
def test_every_ablation_trains_all_its_weights_and_can_be_read(switches, stages, noise, generator):
    network = MTSASNN(6, 30, 2, n_context=3, n_tokens=5, generator=generator, **switches)
    network, inputs = randomised(network, generator).eval(), (noise(8, 6, 30), None, noise(8, 3))
    output = network(*inputs)
    output.sum().backward()
    assert all(weights.grad.any() for weights in network.parameters())
    activity = network.activity(*inputs)
    assert torch.equal(activity.output, output)
    assert set(activity.firing_rates) == stages
    for stage, spikes in activity.spikes.items():
        assert spikes.shape == (4, 8, 5, 32)
        assert spikes.unique().tolist() == [0, 1]
        assert activity.spectra[stage][0].item() == pytest.approx(activity.firing_rates[stage])
    assert (activity.subbands is None) == ("image" not in stages or "wavelet" in switches)
    if "fusion" in stages:
        np.testing.assert_allclose(activity.modality_weights.sum(-1), np.ones((4, 8)))


@pytest.mark.parametrize("wavelet", ["db2", None])
@pytest.mark.parametrize("shape", [(3, 9, 13), (1, 1, 1), (1, 6, 2)])
def test_own_images_of_any_shape_reach_the_output(shape, wavelet, noise, generator):
    network = MTSASNN(1, 20, 2, image_shape=shape, wavelet=wavelet, generator=generator)
    network, series = randomised(network, generator).eval(), noise(4, 1, 20)
    assert not torch.equal(network(series, noise(4, *shape)), network(series, noise(4, *shape)))
    with pytest.raises(ValueError, match=r"image of shape \(.*but got None"):
        network(series)


def test_the_network_runs_without_the_cpu_kernels(generator):
    """The meta device refuses any tensor left on the CPU, as a GPU does."""
    network = MTSASNN(2, 20, 3, generator=generator).to("meta")
    network(torch.ones(4, 2, 20, device="meta")).sum().backward()
    assert all(weights.grad.is_meta for weights in network.parameters())


def test_an_unknown_wavelet_is_refused():
    with pytest.raises(ValueError, match=r"wavelet must be .* got 'mexh'"):
        MTSASNN(1, 20, 2, wavelet="mexh")
