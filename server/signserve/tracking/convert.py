"""Converts MediaPipe's TensorFlow Lite networks to ONNX, without TensorFlow.

The result takes a batch of uint8 RGB crops, (n, side, side, 3), and works in NCHW inside. Outputs keep
their original layout. Only the operators that these networks use are known.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import TensorProto

from signserve.runtime.graphs import GraphBuilder, declared

_TO_NCHW = [0, 3, 1, 2]
_TO_NHWC = [0, 2, 3, 1]
_DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}
_OPERATORS = {code: name.lower() for name, code in vars(tflite.BuiltinOperator).items() if name.isupper()}
_INDEX_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}


def convert(flatbuffer: bytes, outputs: Sequence[int], lowest: float = 0.0) -> onnx.ModelProto:
    """Keeps the `outputs` at these positions, and what leads to them. Pixels are scaled to `lowest`…1."""
    return _Converter(flatbuffer).model(outputs, lowest)


def _table(kind: Any, union: Any) -> Any:
    table = kind()
    table.Init(union.Bytes, union.Pos)
    return table


class _Converter:
    """Each `_op_` method takes an operator and its input tensors' numbers, and returns its output's ONNX name."""

    def __init__(self, flatbuffer: bytes) -> None:
        self.source = tflite.Model.GetRootAs(flatbuffer)
        self.graph = self.source.Subgraphs(0)
        operators = (self.graph.Operators(n) for n in range(self.graph.OperatorsLength()))
        self.makers = {operator.Outputs(0): operator for operator in operators}
        self.node = GraphBuilder()
        self.names: dict[int, str] = {}

    def model(self, outputs: Sequence[int], lowest: float) -> onnx.ModelProto:
        image = self.graph.Inputs(0)
        pixels = self.node("Cast", self.node("Transpose", "crops", perm=_TO_NCHW), to=TensorProto.FLOAT)
        pixels = self.node("Mul", pixels, (1 - lowest) / 255)
        self.names[image] = self.node("Add", pixels, float(lowest)) if lowest else pixels
        kept = map(self.graph.Outputs, outputs)
        results = [declared(self.as_stored(tensor), ["n", *self.shape(tensor)[1:]]) for tensor in kept]
        return self.node.model([declared("crops", ["n", *self.shape(image)[1:]], TensorProto.UINT8)], results)

    def shape(self, tensor: int) -> list[int]:
        return list(map(int, self.graph.Tensors(tensor).ShapeAsNumpy()))

    def kind(self, operator: Any) -> str:
        return str(_OPERATORS[self.source.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()])

    def value(self, tensor: int) -> str:
        if tensor not in self.names:
            operator = self.makers[tensor]
            self.names[tensor] = getattr(self, f"_op_{self.kind(operator)}")(operator, *operator.InputsAsNumpy())
        return self.names[tensor]

    def as_stored(self, tensor: int) -> str:
        name = self.value(tensor)
        return self.node("Transpose", name, perm=_TO_NHWC) if len(self.shape(tensor)) == 4 else name

    def constant(self, number: int) -> NDArray[Any]:
        while number in self.makers:  # through DEQUANTIZE and DENSIFY, which only unpack
            number = self.makers[number].Inputs(0)
        tensor = self.graph.Tensors(number)
        shape = self.shape(number)
        values = self.source.Buffers(tensor.Buffer()).DataAsNumpy().view(_DTYPES[tensor.Type()])
        if sparsity := tensor.Sparsity():  # compressed rows, along the last axis
            last = sparsity.DimMetadata(len(shape) - 1)
            starts = _table(_INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments()).ValuesAsNumpy()
            columns = _table(_INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices()).ValuesAsNumpy()
            dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
            dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
            values = dense
        result: NDArray[Any] = values.reshape(shape).astype(np.int64 if values.dtype.kind == "i" else np.float32)
        return result

    def activated(self, name: str, options: Any) -> str:
        match options.FusedActivationFunction():
            case tflite.ActivationFunctionType.NONE:
                return name
            case tflite.ActivationFunctionType.RELU:
                return self.node("Relu", name)
            case tflite.ActivationFunctionType.RELU6:
                return self.node("Clip", name, 0.0, 6.0)
        raise ValueError(f"unknown activation {options.FusedActivationFunction()}")

    def window(self, x: int, kernel: Sequence[int], options: Any) -> dict[str, Any]:
        strides = [options.StrideH(), options.StrideW()]
        missing = [0, 0]
        if options.Padding() == tflite.Padding.SAME:
            sizes = zip(self.shape(x)[1:3], kernel, strides, strict=True)
            missing = [max((size - 1) // stride * stride + reach - size, 0) for size, reach, stride in sizes]
        pads = [n // 2 for n in missing] + [n - n // 2 for n in missing]
        return {"kernel_shape": list(kernel), "strides": strides, "pads": pads}

    def convolution(self, x: int, weights: NDArray[Any], bias: int, options: Any, group: int) -> str:
        window = self.window(x, weights.shape[2:], options)
        return self.activated(
            self.node("Conv", self.value(x), weights, self.constant(bias), group=group, **window), options
        )

    def _op_conv_2d(self, operator: Any, x: int, weights: int, bias: int) -> str:
        options = _table(tflite.Conv2DOptions, operator.BuiltinOptions())
        return self.convolution(x, self.constant(weights).transpose(_TO_NCHW), bias, options, 1)

    def _op_depthwise_conv_2d(self, operator: Any, x: int, weights: int, bias: int) -> str:
        options = _table(tflite.DepthwiseConv2DOptions, operator.BuiltinOptions())
        return self.convolution(x, self.constant(weights).transpose(3, 0, 1, 2), bias, options, self.shape(x)[3])

    def _op_fully_connected(self, operator: Any, x: int, weights: int, bias: int) -> str:
        name = self.node("Gemm", self.value(x), self.constant(weights), self.constant(bias), transB=1)
        return self.activated(name, _table(tflite.FullyConnectedOptions, operator.BuiltinOptions()))

    def _op_add(self, operator: Any, a: int, b: int) -> str:
        name = self.node("Add", self.value(a), self.value(b))
        return self.activated(name, _table(tflite.AddOptions, operator.BuiltinOptions()))

    def _op_max_pool_2d(self, operator: Any, x: int) -> str:
        options = _table(tflite.Pool2DOptions, operator.BuiltinOptions())
        window = self.window(x, [options.FilterHeight(), options.FilterWidth()], options)
        return self.activated(self.node("MaxPool", self.value(x), **window), options)

    def _op_pad(self, _: Any, x: int, pads: int) -> str:
        return self.node("Pad", self.value(x), self.constant(pads)[_TO_NCHW].T.flatten())

    def _op_mean(self, _: Any, x: int, _axes: int) -> str:
        return self.node("Flatten", self.node("GlobalAveragePool", self.value(x)))

    def _op_logistic(self, _: Any, x: int) -> str:
        return self.node("Sigmoid", self.value(x))

    def _op_prelu(self, _: Any, x: int, slopes: int) -> str:
        return self.node("PRelu", self.value(x), self.constant(slopes).reshape(-1, 1, 1))

    def _op_reshape(self, operator: Any, x: int, *_: int) -> str:
        return self.node("Reshape", self.as_stored(x), [-1, *self.shape(operator.Outputs(0))[1:]])

    def _op_concatenation(self, operator: Any, *parts: int) -> str:
        axis = _table(tflite.ConcatenationOptions, operator.BuiltinOptions()).Axis()
        return self.node("Concat", *map(self.value, parts), axis=axis)

    def _op_resize_bilinear(self, operator: Any, x: int, size: int) -> str:
        options = _table(tflite.ResizeBilinearOptions, operator.BuiltinOptions())
        grid = (
            "half_pixel" if options.HalfPixelCenters() else "align_corners" if options.AlignCorners() else "asymmetric"
        )
        scales = [1, 1, *(self.constant(size) / self.shape(x)[1:3])]
        return self.node("Resize", self.value(x), "", scales, mode="linear", coordinate_transformation_mode=grid)

    def _op_depth_to_space(self, operator: Any, x: int) -> str:
        block = _table(tflite.DepthToSpaceOptions, operator.BuiltinOptions()).BlockSize()
        return self.node("DepthToSpace", self.value(x), blocksize=block, mode="DCR")

    def _op_strided_slice(self, operator: Any, x: int, begin: int, *_: int) -> str:
        first = self.constant(begin)[3:]  # these networks only ever slice channels
        return self.node("Slice", self.value(x), first, first + self.shape(operator.Outputs(0))[3], [1])
