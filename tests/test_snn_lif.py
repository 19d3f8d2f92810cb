"""The multi-step neuron, against eqs. 2 and 3 and against snnTorch's own loop."""

import copy
import pickle

import numpy as np
import pytest
import snntorch
import torch
from hypothesis import given
from hypothesis import strategies as st

from sktime_snp.snn import MultiStepLIF, NormLIF
from sktime_snp.snn.lif import fire

BACKENDS = ["auto", "tensor", "snntorch"]


def noise(*shape, seed=0, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def leaky_loop(currents, steps, tau):
    neuron = snntorch.Leaky(1 - 1 / tau, spike_grad=fire, reset_mechanism="zero")
    voltage, spikes = torch.zeros_like(currents[:, 0]), []
    for step in range(steps):
        spike, voltage = neuron(currents[:, step % currents.shape[1]] / tau, voltage)
        spikes.append(spike)
    return torch.stack(spikes, 1)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("tau", [1.0, 2.0, 4.0])
def test_spikes_follow_the_papers_equations(backend, tau):
    currents = 2 + 2 * noise(3, 9, 50, dtype=torch.float64)
    voltage, expected = np.zeros((3, 50)), []
    for current in currents.numpy().swapaxes(0, 1):
        voltage = voltage + (current - voltage) / tau
        expected.append(voltage >= 1)
        voltage[expected[-1]] = 0
    neuron = MultiStepLIF(9, tau)
    neuron.backend = backend
    np.testing.assert_array_equal(neuron(currents), np.stack(expected, 1))


@pytest.mark.parametrize("backend", BACKENDS)
def test_it_fires_on_reaching_the_threshold(backend):
    neuron = MultiStepLIF(2, tau=2.0)
    neuron.backend = backend
    assert neuron(torch.tensor([[[2.0, 1.999]]])).tolist() == [[[1, 0], [1, 1]]]


@given(
    backend=st.sampled_from(BACKENDS),
    steps=st.integers(1, 6),
    constant=st.booleans(),
    neurons=st.sampled_from([1, 7, 1024, 1500]),
    tau=st.sampled_from([1.5, 2.0, 4.0]),
)
def test_spikes_and_gradients_match_a_leaky_loop(backend, steps, constant, neurons, tau):
    currents = (1 + 2 * noise(2, 1 if constant else steps, neurons)).requires_grad_()
    neuron = MultiStepLIF(steps, tau)
    neuron.backend = backend
    spikes, expected = neuron(currents), leaky_loop(currents, steps, tau)
    assert torch.equal(spikes, expected)
    above = noise(*spikes.shape, seed=1)
    torch.testing.assert_close(
        *(torch.autograd.grad(s, currents, above) for s in (spikes, expected))
    )


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("input_steps", [1, 4])
@pytest.mark.parametrize("backend", ["auto", "tensor"])
def test_normalised_neurons_match_batch_norm_and_a_leaky_loop(backend, input_steps, training):
    currents = (5 + 3 * noise(3, input_steps, 5, 300, dtype=torch.float64)).requires_grad_()
    layer = NormLIF(3).double().train(training)
    layer.backend = backend
    layer.moments += 4
    norm = torch.nn.BatchNorm1d(3).double().train(training)
    norm.weight, norm.bias = layer.gain, layer.bias
    norm.running_mean, norm.running_var = layer.moments.clone()
    spikes = layer(currents)
    expected = leaky_loop(norm(currents.view(1, 3, -1)).view_as(currents), 4, 2.0)
    assert torch.equal(spikes, expected)
    above, leaves = noise(*spikes.shape, dtype=torch.float64), (currents, layer.gain, layer.bias)
    torch.testing.assert_close(*(torch.autograd.grad(s, leaves, above) for s in (spikes, expected)))
    running = torch.stack([norm.running_mean, norm.running_var])
    torch.testing.assert_close(layer.moments, running, rtol=1e-9, atol=0)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_neuron_keeps_nothing_from_its_last_batch(backend):
    listed = len(snntorch.SpikingNeuron.instances)
    neuron, currents = MultiStepLIF(), (1 + noise(2, 4, 30)).requires_grad_()
    neuron.backend = backend
    first = neuron(currents)
    for same in (neuron, copy.deepcopy(neuron), pickle.loads(pickle.dumps(neuron))):
        assert torch.equal(same(currents), first)
    assert isinstance(neuron, snntorch.Leaky)
    assert len(snntorch.SpikingNeuron.instances) == listed


def per_feature(*values):
    return torch.tensor(values, dtype=torch.float64)


OPTIONS = {
    "learned": lambda: {
        "beta": per_feature(0.2, 0.9, 1.3),
        "threshold": per_feature(0.5, 1.0, 1.7),
        "graded_spikes_factor": per_feature(1, 2, -0.5),
        "learn_beta": True,
        "learn_threshold": True,
        "learn_graded_spikes_factor": True,
    },
    "shared": lambda: {"beta": 0.8, "threshold": 0.6, "learn_beta": True, "learn_threshold": True},
    "graded": lambda: {"graded_spikes_factor": 3.0},
    "surrogate": lambda: {"spike_grad": snntorch.surrogate.fast_sigmoid(5)},
    "subtract": lambda: {"reset_mechanism": "subtract", "reset_delay": False},
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("memory", [False, True])
@pytest.mark.parametrize("input_steps", [1, 4])
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_leakys_options_and_the_memory_match_a_leaky_loop(backend, memory, input_steps, options):
    currents = (1 + 2 * noise(3, input_steps, 5, 600, dtype=torch.float64)).requires_grad_()
    neuron = MultiStepLIF(memory=memory, **options()).double()
    neuron.backend = backend
    defaults = {"beta": 0.5, "spike_grad": fire, "reset_mechanism": "zero"}
    leaky, trains = snntorch.Leaky(**defaults | options()).double(), []
    for token in range(5):
        if token == 0 or not memory:
            voltage = torch.zeros(600, 3, dtype=torch.float64)
        for step in range(4):
            spike, voltage = leaky(currents[:, step % input_steps, token].T / 2, voltage)
            trains.append(spike)
    spikes, expected = neuron(currents), torch.stack(trains).view(5, 4, 600, 3).permute(3, 1, 0, 2)
    torch.testing.assert_close(spikes, expected, check_dtype=False)
    above = noise(*spikes.shape, seed=1)
    torch.testing.assert_close(
        torch.autograd.grad(spikes, [currents, *neuron.parameters()], above),
        torch.autograd.grad(expected, [currents, *leaky.parameters()], above),
    )


@pytest.mark.parametrize("memory", [False, True])
def test_the_kernels_gradient_of_a_spike_count(memory):
    currents = (1 + 2 * noise(3, 4, 5, 7)).requires_grad_()
    neuron, gradients = MultiStepLIF(memory=memory), []
    for neuron.backend in ("auto", "snntorch"):
        gradients.append(torch.autograd.grad(neuron(currents).sum(1), currents, noise(3, 5, 7)))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("backend", BACKENDS)
def test_attributes_that_are_set_later_take_effect(backend):
    neuron, current = MultiStepLIF(), torch.ones(1, 1, requires_grad=True)
    neuron.backend = backend
    assert neuron(current).tolist() == [[0, 0, 0, 0]]
    neuron.beta, neuron.graded_spikes_factor = torch.ones(1), torch.tensor(2.0)
    assert neuron(current).tolist() == [[0, 2, 0, 2]]
    neuron.spike_grad = torch.zeros_like
    assert not neuron(current).any()


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_running_variance_is_unbiased_and_needs_two_values(backend):
    layer = NormLIF(1)
    layer.backend = backend
    layer(torch.tensor([[[0.0, 2.0]]]))
    assert layer.moments.ravel().tolist() == pytest.approx([0.1, 0.9 + 0.1 * 2])
    with pytest.raises(ValueError, match="more than 1 value"):
        layer(torch.ones(1, 1, 1))


def test_wrong_shapes_and_constants_are_refused():
    with pytest.raises(ValueError, match=r"\(3, 1 or 4, \.\.\.\), got \(5, 4, 2\)"):
        NormLIF(3)(torch.ones(5, 4, 2))
    with pytest.raises(ValueError, match=r"tau=0\.5"):
        MultiStepLIF(tau=0.5)
    with pytest.raises(ValueError, match=r"beta must be .* \(5,\), got \(2,\)"):
        MultiStepLIF(beta=torch.ones(2))(torch.ones(5, 4, 2))
    with pytest.raises(ValueError, match="init_hidden"):
        MultiStepLIF(init_hidden=True)
