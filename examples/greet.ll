; Nothing sets @verbose, and @ping and @pong call only each other.
@verbose = global i1 false
@hello = constant [6 x i8] c"hello\00"
@note = constant [9 x i8] c"greeting\00"

declare i32 @puts(ptr)

define void @trace() {
  call i32 @puts(ptr @note)
  ret void
}

define void @greet() {
  %on = load i1, ptr @verbose
  br i1 %on, label %log, label %say
log:
  call void @trace()
  br label %say
say:
  call i32 @puts(ptr @hello)
  ret void
}

define void @ping() {
  call void @pong()
  ret void
}

define void @pong() {
  call void @ping()
  ret void
}

define i32 @main() {
  call void @greet()
  ret i32 0
}
