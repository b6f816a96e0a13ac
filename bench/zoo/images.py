"""Networks of images. Each function builds one, and returns its loss for a batch and targets."""

from __future__ import annotations

import itertools
from typing import Any

from bench.zoo.kit import Kit, Module, chain

CLASSES = 100


def _classifier(kit: Kit, body: Module, width: int) -> Module:
    head = kit.linear(width, CLASSES)

    def loss(x: Any, labels: Any) -> Any:
        pooled = kit.F.adaptive_avg_pool2d(body(kit.image(x)), 1).flatten(1)
        return kit.classify(head(pooled), labels)

    return loss


def _residual(branch: Module, shortcut: Module | None = None) -> Module:
    return lambda x: branch(x) + (shortcut(x) if shortcut else x)


def _resnet(kit: Kit, depths: tuple[int, ...], expansion: int) -> Module:
    conv, relu, inputs = kit.normed_conv, kit.relu, 64
    body = [conv(3, 64, 7, 2), relu, lambda x: kit.F.max_pool2d(x, 3, 2, 1)]
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for at in range(depth):
            stride, outputs = 2 if stage and not at else 1, expansion * width
            if expansion == 1:
                branch = chain(conv(inputs, width, 3, stride), relu, conv(width, width, 3))
            else:
                narrow = chain(conv(inputs, width, 1), relu, conv(width, width, 3, stride), relu)
                branch = chain(narrow, conv(width, outputs, 1))
            shortcut = conv(inputs, outputs, 1, stride) if inputs != outputs else None
            body += [_residual(branch, shortcut), relu]
            inputs = outputs
    return _classifier(kit, chain(*body), inputs)


def resnet18(kit: Kit) -> Module:
    return _resnet(kit, (2, 2, 2, 2), 1)


def resnet50(kit: Kit) -> Module:
    return _resnet(kit, (3, 4, 6, 3), 4)


def mobilenet_v2(kit: Kit) -> Module:
    conv, relu6, inputs = kit.normed_conv, kit.F.relu6, 16
    body = [conv(3, 32, 3, 2), relu6, conv(32, 32, 3, groups=32), relu6, conv(32, 16, 1)]
    stages = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, depth, stride in stages:
        for at in range(depth):
            wide = 6 * inputs
            spatial = conv(wide, wide, 3, 1 if at else stride, groups=wide)
            block = chain(conv(inputs, wide, 1), relu6, spatial, relu6, conv(wide, outputs, 1))
            body.append(_residual(block) if at else block)
            inputs = outputs
    return _classifier(kit, chain(*body, conv(320, 1280, 1), relu6), 1280)


def convnext(kit: Kit) -> Module:
    def channels_last(*modules: Module) -> Module:
        inner = chain(*modules)
        return lambda x: inner(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def block(width: int) -> Module:
        spatial, norm = kit.conv(width, width, 7, groups=width), kit.layer_norm(width)
        up, down, gain = (
            kit.linear(width, 4 * width),
            kit.linear(4 * width, width),
            kit.weight(width),
        )
        mix = channels_last(norm, up, kit.F.gelu, down, lambda x: x * gain())
        return _residual(chain(spatial, mix))

    widths = 64, 128, 256, 512
    body = [kit.conv(3, widths[0], 4, 4, padding=0), channels_last(kit.layer_norm(widths[0]))]
    for stage, (width, depth) in enumerate(zip(widths, (2, 2, 6, 2), strict=True)):
        if stage:
            norm = channels_last(kit.layer_norm(width // 2))
            body += [norm, kit.conv(width // 2, width, 2, 2, padding=0)]
        body += [block(width) for _ in range(depth)]
    return _classifier(kit, chain(*body), widths[-1])


def vit(kit: Kit) -> Module:
    """Tiny, with patches of 16 in images of 224, and half of its depth."""
    width, heads = 192, 3

    def block() -> Module:
        norm, into, out = (
            kit.layer_norm(width),
            kit.linear(width, 3 * width),
            kit.linear(width, width),
        )

        def attend(x: Any) -> Any:
            rows = into(norm(x)).reshape([*x.shape[:2], 3, heads, width // heads])
            return out(kit.attention(*rows.unbind(2)))

        mlp = kit.layer_norm(width), kit.linear(width, 4 * width), kit.F.gelu
        return chain(_residual(attend), _residual(chain(*mlp, kit.linear(4 * width, width))))

    patches = kit.conv(3, width, 16, 16, padding=0)
    token, positions = kit.weight(1, 1, width), kit.weight(1, 197, width)
    body = chain(*(block() for _ in range(6)), kit.layer_norm(width))
    head = kit.linear(width, CLASSES)

    def loss(x: Any, labels: Any) -> Any:
        x = patches(kit.image(x)).flatten(2).permute(0, 2, 1)
        x = kit.lib.concat([token().expand([x.shape[0], 1, width]), x], 1) + positions()
        return kit.classify(head(body(x)[:, 0]), labels)

    return loss


def dcgan(kit: Kit) -> Module:
    """The generator's pass through the discriminator, and the discriminator's on real images."""
    widths = 64, 128, 256, 512

    def leaky(x: Any) -> Any:
        return kit.F.leaky_relu(x, 0.2)

    making = [kit.conv_transpose(100, 512, 4, 1, 0, bias=False), kit.batch_norm(512), kit.relu]
    for wide, narrow in itertools.pairwise(widths[::-1]):
        making += [kit.conv_transpose(wide, narrow, 4, 2, 1, bias=False), kit.batch_norm(narrow)]
        making.append(kit.relu)
    make = chain(*making, kit.conv_transpose(64, 3, 4, 2, 1, bias=False), kit.lib.tanh)
    judging = [kit.conv(3, 64, 4, 2, bias=False), leaky]
    for narrow, wide in itertools.pairwise(widths):
        judging += [kit.normed_conv(narrow, wide, 4, 2), leaky]
    judge = chain(*judging, kit.conv(512, 1, 4, padding=0, bias=False))

    def loss(noise: Any, real: Any) -> Any:
        fake, real = judge(make(kit.image(noise))), judge(kit.image(real))
        entropy = kit.F.binary_cross_entropy_with_logits
        return entropy(fake, kit.lib.zeros_like(fake)) + entropy(real, kit.lib.ones_like(real))

    return loss


def unet(kit: Kit) -> Module:
    """With group norms and SiLU, as diffusion models have it, and bilinear upsampling."""

    def double(inputs: int, outputs: int) -> Module:
        first = kit.conv(inputs, outputs, 3), kit.group_norm(outputs), kit.F.silu
        return chain(*first, kit.conv(outputs, outputs, 3), kit.group_norm(outputs), kit.F.silu)

    widths = 32, 64, 128, 256
    downs = [double(*pair) for pair in itertools.pairwise((3, *widths))]
    ups = [double(wide + narrow, narrow) for wide, narrow in itertools.pairwise(widths[::-1])]
    last = kit.conv(widths[0], 3, 1)

    def loss(x: Any, target: Any) -> Any:
        skips = [downs[0](kit.image(x))]
        for down in downs[1:]:
            skips.append(down(kit.F.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for up in ups:
            x = kit.F.interpolate(x, scale_factor=2, mode="bilinear")
            x = up(kit.lib.concat([x, skips.pop()], 1))
        return kit.F.mse_loss(last(x), target)

    return loss
