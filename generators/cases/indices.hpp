// The integer inputs of an op on floats: labels, lengths, offsets, page tables and packed weights.
#pragma once

#include "core/case/target.hpp"
#include "generators/cases/draw.hpp"

namespace ulpfuzz {

/// Aims at repeats, at both ends, at the sentinel, and at lengths around the edges of tiles.
Values draw_indices(Draw& draw, const Case& test, const Operand& input,
                    const OperandSignature& rule, bool sharp);

Values draw_integers(Draw& draw, const Operand& input, const OperandSignature& rule);

/// Changes the shapes and layouts so that indices can be distinct, and offsets can rise.
Case with_room_for_indices(Draw& draw, Case test, const Signature& signature,
                           const TargetInfo& target);

}  // namespace ulpfuzz
