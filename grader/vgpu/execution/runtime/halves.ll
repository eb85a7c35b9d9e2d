; float16 and bfloat16, by way of doubles: not every host has instructions for them.
; A kernel that needs these gets its own copy. %fraction is 10 or 7, the bits after the point.

define internal i32 @half_infinity(i32 %fraction) alwaysinline {
  %ones = lshr i32 32767, %fraction
  %infinity = shl i32 %ones, %fraction
  ret i32 %infinity
}

define internal double @widen_half(i16 %half, i32 %fraction) noinline {
  %bits = zext i16 %half to i32
  %magnitude = and i32 %bits, 32767
  %distance = sub i32 23, %fraction
  %placed = shl i32 %magnitude, %distance
  %infinity = call i32 @half_infinity(i32 %fraction)
  %is_special = icmp uge i32 %magnitude, %infinity
  %special = or i32 %placed, 2139095040
  %chosen = select i1 %is_special, i32 %special, i32 %placed
  %single = bitcast i32 %chosen to float
  %double = fpext float %single to double
  %is_half = icmp eq i32 %fraction, 10
  %scale = select i1 %is_half, double 0x46F0000000000000, double 1.0   ; the biases differ by 112
  %value = fmul double %double, %scale
  %negated = fneg double %value
  %is_negative = icmp slt i16 %half, 0
  %signed = select i1 %is_negative, double %negated, double %value
  ret double %signed
}

; %mode is as for llvm.set.rounding: to zero, to nearest, up, down.
define internal i16 @narrow_half(double %value, i32 %fraction, i32 %mode) noinline {
  %is_half = icmp eq i32 %fraction, 10
  %least_exponent = select i1 %is_half, i64 1009, i64 897
  %bits = bitcast double %value to i64
  %is_negative = icmp slt i64 %bits, 0
  %unsigned = and i64 %bits, 9223372036854775807
  %magnitude = bitcast i64 %unsigned to double
  ; From the smallest normal number on, each exponent has 2**fraction steps.
  %own_exponent = lshr i64 %unsigned, 52
  %is_small = icmp ult i64 %own_exponent, %least_exponent
  %exponent = select i1 %is_small, i64 %least_exponent, i64 %own_exponent
  %wide_fraction = zext i32 %fraction to i64
  %step_exponent = sub i64 %exponent, %wide_fraction
  %step_bits = shl i64 %step_exponent, 52
  %step = bitcast i64 %step_bits to double
  %steps = fdiv double %magnitude, %step
  %outward_mode = select i1 %is_negative, i32 3, i32 2
  %is_outward = icmp eq i32 %mode, %outward_mode
  %is_nearest = icmp eq i32 %mode, 1
  %up = call double @llvm.ceil.f64(double %steps)
  %down = call double @llvm.floor.f64(double %steps)
  %near = call double @llvm.roundeven.f64(double %steps)
  %directed = select i1 %is_outward, double %up, double %down
  %rounded = select i1 %is_nearest, double %near, double %directed
  %whole = call i64 @llvm.fptoui.sat.i64.f64(double %rounded)
  %binades = sub i64 %exponent, %least_exponent
  %below = shl i64 %binades, %wide_fraction
  %encoded = add i64 %below, %whole
  %short_infinity = call i32 @half_infinity(i32 %fraction)
  %infinity = zext i32 %short_infinity to i64
  %largest = sub i64 %infinity, 1
  %is_infinite = fcmp oeq double %magnitude, 0x7FF0000000000000
  %may_grow = or i1 %is_outward, %is_nearest
  %may_overflow = or i1 %may_grow, %is_infinite
  %limit = select i1 %may_overflow, i64 %infinity, i64 %largest
  %overflows = icmp ugt i64 %encoded, %limit
  %limited = select i1 %overflows, i64 %limit, i64 %encoded
  %sign = select i1 %is_negative, i64 32768, i64 0
  %signed = or i64 %limited, %sign
  %is_nan = fcmp uno double %value, 0.0
  %answer = select i1 %is_nan, i64 32767, i64 %signed
  %half = trunc i64 %answer to i16
  ret i16 %half
}

; A sum whose last bit is set if it is inexact, so that rounding it again does no harm.
define internal double @sticky_sum(double %left, double %right) noinline {
  %sum = fadd double %left, %right
  %right_part = fsub double %sum, %left
  %left_part = fsub double %sum, %right_part
  %left_error = fsub double %left, %left_part
  %right_error = fsub double %right, %right_part
  %error = fadd double %left_error, %right_error
  %is_inexact = fcmp one double %error, 0.0
  %bits = bitcast double %sum to i64
  %error_bits = bitcast double %error to i64
  %signs = xor i64 %bits, %error_bits
  %overshoot = lshr i64 %signs, 63
  %cut = sub i64 %bits, %overshoot
  %odd = or i64 %cut, 1
  %chosen = select i1 %is_inexact, i64 %odd, i64 %bits
  %sticky = bitcast i64 %chosen to double
  ret double %sticky
}
