"""PyTorch's side of a row. It takes the arguments and commands of worker.lua.

It starts from the operands that cltorch's side has left in the folder. PYTORCH_DEVICE says where
it computes; the CPU by default.
"""

import ctypes
import math
import os
import statistics
import sys
import time

import torch
from torch.nn import functional

COMPARED_LOSSES = 8
DEVICE = torch.device(os.environ.get("PYTORCH_DEVICE", "cpu"))

# TF32 has 10 bits of mantissa, and cltorch computes with all 23.
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def operand_reader(folder):
    with open(f"{folder}/operands", "rb") as file:
        values = torch.frombuffer(bytearray(file.read()), dtype=torch.float32)

    def take(*sizes):
        nonlocal values
        count = math.prod(sizes)
        taken, values = values[:count], values[count:]
        return taken.view(sizes).to(DEVICE, copy=True)

    return take


def char_lstm(folder, batch, size=128, layers=2, length=50):
    """The model, batches and optimiser of examples/char_lstm.lua."""
    with open(f"{folder}/input.txt", "rb") as file:
        text = file.read()
    alphabet, ids = torch.tensor(list(text)).unique(return_inverse=True)
    kinds = len(alphabet)
    steps = (len(text) - max(len(text) // 20, length + 1) - 1) // batch
    streams = ids.as_strided((steps + 1, batch), (1, steps)).contiguous().to(DEVICE)

    take = operand_reader(folder)
    lstm = torch.nn.LSTM(kinds, size, layers, device=DEVICE)
    decoder = torch.nn.Linear(size, kinds, device=DEVICE)

    def reordered(rows):
        """clnn has the output gate before the candidate."""
        return rows.unflatten(0, (4, size))[[0, 1, 3, 2]].flatten(0, 1)

    with torch.no_grad():
        for input_weight, hidden_weight, bias, second_bias in lstm.all_weights:
            for weight in input_weight, hidden_weight:
                weight.copy_(reordered(take(weight.size(1), 4 * size).t()))
            bias.copy_(reordered(take(4 * size)))
            second_bias.zero_().requires_grad_(False)
        decoder.weight.copy_(take(kinds, size))
        decoder.bias.copy_(take(kinds))

    parameters = [p for p in (*lstm.parameters(), *decoder.parameters()) if p.requires_grad]
    adam = torch.optim.Adam(parameters, lr=0.006, fused=True)
    one_hot, losses, state = torch.eye(kinds, device=DEVICE), [], None

    def run():
        nonlocal state
        start = len(losses) % (steps // length) * length
        window = streams[start : start + length + 1]
        output, state = lstm(one_hot[window[:-1]], state if start else None)
        state = tuple(part.detach() for part in state)
        loss = functional.cross_entropy(decoder(output.flatten(0, 1)), window[1:].flatten())
        adam.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_value_(parameters, 5)
        adam.step()
        losses.append(loss.item())

    run()
    return run, lambda: torch.tensor(losses[:COMPARED_LOSSES])


def resnet18(take, batch, is_training):
    """Returns a function that gives the images' scores, and the parameters."""
    layout = getattr(torch, os.environ.get("MEMORY_FORMAT", "contiguous_format"))
    parameters = []

    def convolution(inputs, outputs, size, stride):
        weight = take(outputs, inputs, size, size).contiguous(memory_format=layout)
        scale, shift, mean, variance = (take(outputs) for _ in range(4))
        parameters.extend((weight, scale, shift))
        statistics_and_weights = mean, variance, scale, shift, is_training
        return lambda x: functional.batch_norm(
            functional.conv2d(x, weight, None, stride, size // 2), *statistics_and_weights
        )

    def block(inputs, outputs):
        stride = outputs // inputs
        first, second = convolution(inputs, outputs, 3, stride), convolution(outputs, outputs, 3, 1)
        shortcut = convolution(inputs, outputs, 1, stride) if stride > 1 else lambda x: x
        return lambda x: second(first(x).relu_()).add_(shortcut(x)).relu_()

    images = take(batch, 3, 224, 224).contiguous(memory_format=layout)
    stem = convolution(3, 64, 7, 2)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    blocks = [block(*pair) for pair in zip(widths, widths[1:])]
    classifier = take(1000, 512), take(1000)

    def forward():
        x = functional.max_pool2d(stem(images).relu_(), 3, 2, 1)
        for apply in blocks:
            x = apply(x)
        return functional.linear(x.mean((2, 3)), *classifier)

    return forward, [*parameters, *classifier]


def resnet(folder, batch):
    forward, _ = resnet18(operand_reader(folder), batch, False)
    scores = torch.empty(batch, 1000, device=DEVICE)

    @torch.inference_mode()
    def run():
        scores.copy_(forward())

    return run, lambda: scores


def resnet_step(folder, batch):
    take = operand_reader(folder)
    forward, parameters = resnet18(take, batch, True)
    gradient, scores = take(batch, 1000), torch.empty(batch, 1000, device=DEVICE)
    descent = torch.optim.SGD([p.requires_grad_() for p in parameters], lr=1e-6)

    def run():
        descent.zero_grad()
        output = forward()
        output.backward(gradient)
        descent.step()
        scores.copy_(output.detach())

    return run, lambda: scores


def mm(folder, m, n, k, order, repeats):
    take = operand_reader(folder)
    a = take(k, m).t() if order[0] == "T" else take(m, k)
    b = take(n, k).t() if order[1] == "T" else take(k, n)
    c = a.new_empty(m, n)

    def run():
        for _ in range(repeats):
            torch.mm(a, b, out=c)

    return run, lambda: c


def add(folder, count):
    take = operand_reader(folder)
    x, y = take(count), take(count)
    return lambda: y.add_(x, alpha=0.5), lambda: y


WORK = {work.__name__: work for work in (char_lstm, resnet, resnet_step, mm, add)}


def timed(run):
    wait = getattr(torch, DEVICE.type).synchronize
    wait()
    start = time.perf_counter()
    run()
    wait()
    return time.perf_counter() - start


def settle():
    """Idle threads spin for a while, and would take cores from the other side."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


def reply(text):
    print(f"\n@{text}", flush=True)


def main(side, folder, name, *arguments):
    run, answer = WORK[name](folder, *(int(word) if word.isdigit() else word for word in arguments))
    reply("ready")
    while (words := sys.stdin.readline().split())[:1] == ["time"]:
        seconds = statistics.median_low(timed(run) for _ in range(int(words[1])))
        settle()
        reply(seconds)
    if words == ["finish"]:
        values = answer().float().cpu().contiguous()
        with open(f"{folder}/{side}.answer", "wb") as file:
            file.write(ctypes.string_at(values.data_ptr(), 4 * values.numel()))
        reply(f"version={torch.__version__} threads={torch.get_num_threads()}")


main(*sys.argv[1:])
