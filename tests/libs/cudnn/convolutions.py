"""Convolutions in NumPy, one tap at a time."""

from dataclasses import dataclass

import numpy as np

from tests.libs.cudnn.operands import TYPES, described, dnn, ints, wide


@dataclass(frozen=True)
class Case:
    x: tuple
    w: tuple
    pad: tuple = (0, 0)
    stride: tuple = (1, 1)
    dilation: tuple = (1, 1)
    flips: bool = False

    @property
    def groups(self):
        return self.x[1] // self.w[1]

    @property
    def y(self):
        axes = zip(self.x[2:], self.w[2:], self.pad, self.stride, self.dilation, strict=True)
        return self.x[0], self.w[0], *((x + 2 * p - d * (w - 1) - 1) // s + 1 for x, w, p, s, d in axes)

    @property
    def mode(self):
        return "CUDNN_CONVOLUTION" if self.flips else "CUDNN_CROSS_CORRELATION"

    def descriptor(self, dtype):
        window = len(self.pad), ints(*self.pad), ints(*self.stride), ints(*self.dilation)
        made = described(
            "Convolution", "SetConvolutionNdDescriptor", *window, self.mode, TYPES[np.dtype(wide(dtype))]
        )
        dnn.SetConvolutionGroupCount(made, self.groups)
        dnn.SetConvolutionMathType(made, "CUDNN_FMA_MATH")
        return made

    def results(self, x, w, dy):
        """y, dx and dw."""
        padded = np.pad(x, [(0, 0), (0, 0), *((pad, pad) for pad in self.pad)])
        y, dx, dw = np.zeros(self.y), np.zeros(padded.shape), np.zeros(self.w)
        made = self.w[0] // self.groups
        for group, *tap in np.ndindex(self.groups, *self.w[2:]):
            axes = zip(tap, self.dilation, self.stride, self.y[2:], strict=True)
            met = [slice(at * gap, at * gap + (size - 1) * step + 1, step) for at, gap, step, size in axes]
            source = (slice(None), slice(group * self.w[1], (group + 1) * self.w[1]), *met)
            outputs = slice(group * made, (group + 1) * made)
            weights = (outputs, slice(None), *(-1 - at if self.flips else at for at in tap))
            y[:, outputs] += np.einsum("nc...,kc->nk...", padded[source], w[weights])
            dx[source] += np.einsum("nk...,kc->nc...", dy[:, outputs], w[weights])
            others = [0, *range(2, x.ndim)]
            dw[weights] = np.tensordot(dy[:, outputs], padded[source], (others, others))
        inside = [slice(pad, pad + size) for pad, size in zip(self.pad, self.x[2:], strict=True)]
        return y, dx[(..., *inside)], dw
