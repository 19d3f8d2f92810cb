"""Firing rates of a trained MTSA-SNN, and an estimate of its energy for one case.

A spike costs one addition for each weight that it reaches. Every other product is a multiply-add.
The prices are those of 32-bit floats at 45 nm (Horowitz 2014). Memory traffic is not counted.
"""

from sktime_snp.snn import NormLIF

ADDITION_PJ, MULTIPLY_ADD_PJ = 0.9, 4.6
#: Multiply-adds for a neuron's normalisation and leak, and for a feature's part in JWAM.
NEURON_COST, JWAM_COST = 2, 16
#: Multiply-adds for each pixel of a Haar split.
HAAR_COST = 4


def estimate(model, run):
    """Count what the full network of a fitted estimator does while `run()` predicts."""
    network, spikes, neurons = model.network_._module, {}, {}
    cases = []

    def count(name):
        def hook(_layer, _inputs, output):
            spikes[name] = spikes.get(name, 0) + output.sum().item()
            neurons[name] = output[:, 0, ..., 0].numel()

        return hook

    layers = [(name, layer) for name, layer in network.named_modules() if type(layer) is NormLIF]
    hooks = [layer.register_forward_hook(count(name)) for name, layer in layers]
    hooks.append(network.register_forward_hook(lambda _net, _inputs, out: cases.append(len(out))))
    run()
    for hook in hooks:
        hook.remove()

    steps, features, n_cases = model.n_steps, model.n_features, sum(cases)
    tokens = neurons["fusion_lif"] // features
    head = len(network.head.hidden) + len(network.head.direct)
    reach = {
        "series_encoder.embed_lif": features,
        "image_encoder.conv_lif": features,
        "series_encoder.mix_lif": tokens,
        "image_encoder.mix_lif": tokens,
        "fusion_lif": head,
        "context_encoder.1": head,
    }
    additions = sum(spikes[name] / n_cases * reach[name] for name in spikes)
    once = _multiply_adds_once(network, tokens, neurons["image_encoder.conv_lif"])
    once += tokens * features * (features + JWAM_COST)  # the fusion reads firing rates
    each_step = NEURON_COST * sum(neurons.values())
    multiply_adds = once + steps * each_step
    unspiking = once + each_step + sum(neurons[name] * reach[name] for name in neurons)
    stages = {"image": "image_encoder.mix_lif", "series": "series_encoder.mix_lif"}
    return {
        **{
            f"{stage} firing rate": spikes[name] / (n_cases * steps * neurons[name])
            for stage, name in (stages | {"fusion": "fusion_lif"}).items()
        },
        "additions": additions,
        "multiply-adds": float(multiply_adds),
        "estimate (µJ)": (ADDITION_PJ * additions + MULTIPLY_ADD_PJ * multiply_adds) / 1e6,
        "one step without spikes (µJ)": MULTIPLY_ADD_PJ * unspiking / 1e6,
    }


def _multiply_adds_once(network, tokens, convolution_outputs):
    """The layers whose input is not spikes, and is the same at every step."""
    channels, bank = network.shapes["series"][0], network.scalogram.bank
    image = channels * (bank.count_nonzero().item() + HAAR_COST * bank[0].numel())
    convolution = convolution_outputs * network.image_encoder.kernel[0].numel()
    patches = tokens * network.series_encoder.embed.weight.numel()
    context = network.context_encoder[0].weight.numel() if network.context_encoder else 0
    return image + convolution + patches + context + network.head.residual.numel()
