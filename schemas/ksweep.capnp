# Everything that ksweep sends or stores. The C++ struct of the same name, in common/model, says what each field means,
# and common/codec/stored_fields.def ties the two together. Only numbers and types are stored, so names may change.
# Append fields, union members and enumerants; never remove or renumber one.
# A field whose name starts with `old` was written by store versions 1 and 2, and is only read.
@0xc4d1f7a2b6e39508;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("ksweep::schema");

using Digest = Data;  # 32 bytes, or null for none

# A null pointer to one of these is an absent value.
struct MaybeAccess { value @0 :Access; }
struct MaybeArgDecls { value @0 :List(ArgDecl); }
struct MaybeDType { value @0 :DType; }
struct MaybeFloat64 { value @0 :Float64; }
struct MaybeFormulas { value @0 :List(Formula); }
struct MaybeInt64 { value @0 :Int64; }
struct MaybeUInt16 { value @0 :UInt16; }
struct MaybeUInt32 { value @0 :UInt32; }

enum DType {
  fp64 @0;
  fp32 @1;
  fp16 @2;
  bf16 @3;
  fp8e4m3 @4;
  fp8e5m2 @5;
  fp8e4m3fnuz @6;
  fp8e5m2fnuz @7;
  i64 @8;
  i32 @9;
  i16 @10;
  i8 @11;
  u64 @12;
  u32 @13;
  u16 @14;
  u8 @15;
  bool @16;
}

struct Value {
  union {
    none @0 :Void;
    flag @1 :Bool;
    integer @2 :Int64;
    real @3 :Float64;
    text @4 :Text;
    dtype @5 :DType;
  }
}

enum Stage {
  compile @0;
  validate @1;
  time @2;
}

enum Access {
  in @0;
  out @1;
  inout @2;
  scratch @3;
}

enum InitKind {
  poison @0;
  randn @1;
  rand @2;
  zeros @3;
  ones @4;
  arange @5;
  randint @6;
  expr @7;
  file @8;
  pointers @9;
  function @10;
}

enum StepKind {
  launch @0;
  fill @1;
  copy @2;
}

enum ArgKind {
  tensor @0;
  scalar @1;
  constexpr @2;
  tuple @3;
  function @4;
}

enum ParameterKind {
  number @0;
  pointer @1;
}

enum FreeFormKind {
  scalar @0;
  list @1;
  map @2;
}

enum Mode {
  e2eThroughput @0;
  e2eLatency @1;
  gpuThroughput @2;
  gpuLatency @3;
}

enum Cache {
  warm @0;
  cold @1;
}

struct Binding {
  name @0 :Text;
  value @1 :Value;
}

struct Init {
  kind @0 :InitKind;
  low @1 :Int64;
  high @2 :Int64;
  expr @3 :Text;
  names @4 :List(Binding);
  file @5 :Digest;
  pointers @6 :List(Text);
  sources @7 :List(Tensor);
}

struct Tensor {
  name @0 :Text;
  dtype @1 :DType;
  shape @2 :List(Int64);
  strides @3 :List(Int64);
  access @4 :Access;
  init @5 :Init;
  rtol @6 :Float64;
  atol @7 :MaybeFloat64;
  offset @8 :Int64;
}

struct View {
  offset @0 :Int64;
  shape @1 :List(Int64);
  strides @2 :List(Int64);
}

struct Arg {
  name @0 :Text;
  kind @1 :ArgKind;
  tensor @2 :Text;
  dtype @3 :MaybeDType;
  value @4 :Value;
  parent @5 :Text;
  blockShape @6 :List(Int64);
  view @7 :View;
}

struct Launch {
  tensors @0 :List(Tensor);
  args @1 :List(Arg);
  grid @2 :List(Int64);
  block @3 :List(Int64);
  sharedBytes @4 :Int64;
  numWarps @5 :MaybeInt64;
  numStages @6 :MaybeInt64;
  isCooperative @7 :Bool;
}

struct SourceFile {
  path @0 :Text;
  sha256 @1 :Digest;
}

struct Manifest {
  files @0 :List(SourceFile);
}

struct Program {
  language @0 :UInt16;  # its number in common/model/language.h
  manifest @1 :Digest;
  entry @2 :Text;
  flags @3 :List(Text);
  toolchain @4 :Text;
}

struct Step {
  kind @0 :StepKind;
  program @1 :Program;
  launch @2 :Launch;
  params @3 :List(Binding);
}

struct TritonParameter {
  name @0 :Text;
  type @1 :Text;
  value @2 :Value;
}

struct TensorMapInfo {
  isTensorMap @0 :Bool;
  isSupported @1 :Bool;
  swizzle @2 :Int32;
  elementType @3 :Int32;
  elementBytes @4 :Int32;
  blockShape @5 :List(UInt32);
  isPaddedFp4 @6 :Bool;
}

struct TritonInfo {
  argumentNames @0 :List(Text);
  parameters @1 :List(TritonParameter);
  numWarps @2 :UInt32;
  numStages @3 :UInt32;
  numCtas @4 :UInt32;
  warpSize @5 :UInt32;
  sharedBytes @6 :UInt32;
  tensorMemoryColumns @7 :UInt32;
  isCooperative @8 :Bool;
  startsEarly @9 :Bool;
  scratchBytes @10 :UInt64;
  needsProfiler @11 :Bool;
  tensorMaps @12 :List(TensorMapInfo);
  lacksProfilerScratch @13 :Bool;
  moreDescriptorFlags @14 :Int32;
}

struct LaunchInfo {
  triton @0 :TritonInfo;
  parameterKinds @1 :List(ParameterKind);
  flags @2 :List(Text);
  isPythonCall @3 :Bool;
}

struct ExecutableStep {
  kind @0 :StepKind;
  launch @1 :Launch;
  object @2 :Digest;
  symbol @3 :Text;
  info @4 :LaunchInfo;
  instructionSet @5 :Text;
  sources @6 :Digest;
  toolchain @7 :Text;
}

struct Executable {
  oldObject @0 :Digest;
  oldSymbol @1 :Text;
  oldLaunch @2 :Launch;
  oldMetadata @3 :Text;
  oldInstructionSet @4 :Text;
  oldSources @5 :Digest;
  tensors @6 :List(Tensor);
  steps @7 :List(ExecutableStep);
}

enum WarningKind {
  otherMagnitudes @0;
  otherThreads @1;
  largeError @2;
  floatMode @3;
  zerosPass @4;
  constantPasses @5;
  noFiniteReference @6;
  noOutputChanged @7;
  unstableReference @8;
  unusedParam @9;
  autotuneConfigs @10;
  autotuneOptions @11;
  tooFewCores @12;
  timingLock @13;
  deviceThrottled @14;
  deviceClock @15;
  deviceShared @16;
  weakProblem @17;
}

struct Warning {
  kind @0 :WarningKind;
  text @1 :Text;
}

struct OutputValidation {
  name @0 :Text;
  elements @1 :UInt64;
  maxAbsError @2 :MaybeFloat64;
  atol @3 :MaybeFloat64;
  rtol @4 :MaybeFloat64;
  sha256 @5 :Digest;
  rmsError @6 :MaybeFloat64;
  oracleRmsError @7 :MaybeFloat64;
}

struct Validation {
  reference @0 :Text;
  elements @1 :UInt64;
  maxAbsError @2 :MaybeFloat64;
  outputs @3 :List(OutputValidation);
}

struct RunSummary {
  worker @0 :Text;
  device @1 :Text;
  validation @2 :Validation;
  outputSha256 @3 :Digest;
  warnings @4 :List(Warning);
}

struct Previous {
  status @0 :Status;
  executable @1 :Executable;
  deterministic @2 :Bool;
  buildKey @3 :Digest;
  toolchain @4 :Digest;
  device @5 :Text;
  obstacle @6 :Text;
  oldProof @7 :Text;
  hostFiles @8 :Digest;
  run @9 :RunSummary;
}

struct Variant {
  name @0 :Text;
  oldProgram @1 :Program;
  oldLaunch @2 :Launch;
  deterministic @3 :Bool;
  bytes @4 :Float64;
  flops @5 :Float64;
  previous @6 :Previous;
  warnings @7 :List(Warning);
  tensors @8 :List(Tensor);
  steps @9 :List(Step);
  params @10 :List(Binding);
  notes @11 :List(Text);
  traceFailure @12 :Failure;
  counterpart @13 :Text;
}

struct Axis {
  name @0 :Text;
  values @1 :List(Value);
}

struct Formula {
  literal @0 :Value;
  isExpression @1 :Bool;
}

struct NamedFormula {
  name @0 :Text;
  formula @1 :Formula;
}

struct ToleranceDecl {
  atol @0 :MaybeFloat64;
  rtol @1 :MaybeFloat64;
}

struct InitDecl {
  kind @0 :InitKind;
  operands @1 :List(Formula);
  entry @2 :Text;
  manifest @3 :Digest;
  required @4 :UInt32;
}

struct ArgDecl {
  name @0 :Text;
  kind @1 :ArgKind;
  dtype @2 :Formula;
  value @3 :Formula;
  shape @4 :List(Formula);
  strides @5 :List(Formula);
  access @6 :MaybeAccess;
  init @7 :InitDecl;
  tolerance @8 :ToleranceDecl;
  alias @9 :Text;
  pointers @10 :List(Text);
  blockShape @11 :List(Formula);
  parent @12 :Text;
  passed @13 :Bool;
  offset @14 :Formula;
  isNameOnly @15 :Bool;
}

struct LaunchDecl {
  args @0 :MaybeArgDecls;
  grid @1 :MaybeFormulas;
  block @2 :MaybeFormulas;
  sharedBytes @3 :Formula;
  numWarps @4 :Formula;
  numStages @5 :Formula;
  cooperative @6 :Formula;
}

struct StepTemplate {
  kind @0 :StepKind;
  params @1 :List(NamedFormula);
  launch @2 :LaunchDecl;
}

struct PointTemplate {
  params @0 :List(NamedFormula);
  launches @1 :List(LaunchDecl);
  steps @2 :List(StepTemplate);
  tolerance @3 :ToleranceDecl;
  bytes @4 :Formula;
  flops @5 :Formula;
  where @6 :List(Formula);
  score @7 :Formula;
  whereBuilt @8 :List(Formula);
}

struct Tuning {
  axes @0 :List(Axis);
  oldRecipe @1 :Text;
  candidates @2 :UInt64;
  points @3 :List(UInt64);
  searched @4 :UInt32;
  isKept @5 :Bool;
  oldBest @6 :Text;
  previous @7 :List(Variant);
  pointTemplate @8 :PointTemplate;
  best @9 :List(Binding);
  starts @10 :UInt32;
  rulesVersion @11 :UInt32;
}

struct Timing {
  minEffect @0 :Float64;
  rounds @1 :UInt32;
  maxRounds @2 :UInt32;
  maxSeconds @3 :Float64;
  samples @4 :UInt32;
  warmupMs @5 :Float64;
  batchMs @6 :Float64;
  modes @7 :List(Mode);
  cache @8 :Cache;
  threads @9 :UInt32;
}

struct Scan {
  name @0 :Text;
  command @1 :List(Text);
  manifest @2 :Digest;
  timeoutSeconds @3 :Float64;
}

enum ReferenceKind {
  baseline @0;
  oracle @1;
  check @2;
}

struct Autotuner {
  variant @0 :UInt32;
  kernel @1 :Text;
  key @2 :List(Binding);
}

struct Case {
  model @0 :Text;
  spec @1 :Text;
  kernel @2 :Text;
  scenario @3 :Text;
  target @4 :Text;
  origin @5 :Text;
  variants @6 :List(Variant);
  baseline @7 :UInt32;
  reference @8 :ReferenceKind;
  referenceProgram @9 :Program;
  sameBits @10 :Bool;
  timeoutSeconds @11 :Float64;
  until @12 :Stage;
  timing @13 :Timing;
  scans @14 :List(Scan);
  tuning @15 :Tuning;
  isGated @16 :Bool;
  strict @17 :Bool;
  referenceUses @18 :List(Text);
  checksVersion @19 :UInt32;
  referenceArgs @20 :List(Arg);
  autotuners @21 :List(Autotuner);
  configs @22 :List(Point);
  previousConfigs @23 :List(Variant);
  autotunes @24 :Bool;
  stopsAtFit @25 :Bool;
  compileTimeoutSeconds @26 :Float64;
  referenceTimeoutSeconds @27 :Float64;
  omitsStages @28 :Bool;
  isBisecting @29 :Bool;
  sandbox @30 :Bool;
  sanitize @31 :Bool;
}

struct CaseBatch {
  cases @0 :List(Case);
}

struct FreeForm {
  kind @0 :FreeFormKind;
  key @1 :Text;
  scalar @2 :Value;
  items @3 :List(FreeForm);
}

struct Model {
  name @0 :Text;
  inventory @1 :Text;
  oldCarried @2 :Text;
  assetVersion @3 :FreeForm;
  consan @4 :FreeForm;
  fpsan @5 :FreeForm;
  origin @6 :FreeForm;
}

struct CaseGroup {
  key @0 :Digest;
  batches @1 :List(UInt32);
}

struct Plan {
  models @0 :List(Model);
  seed @1 :UInt64;
  pairs @2 :UInt64;
  cases @3 :UInt64;
  results @4 :UInt64;
  batches @5 :List(Digest);
  batchStarts @6 :List(UInt64);
  groups @7 :List(CaseGroup);
  against @8 :Digest;
  casesKey @9 :Digest;
}

enum Status {
  ok @0;
  compileError @1;
  launchError @2;
  outOfBounds @3;
  inputModified @4;
  wrongOutput @5;
  nondeterministic @6;
  crashed @7;
  timedOut @8;
  quarantined @9;
  notRun @10;
  dataRace @11;
}

struct Failure {
  status @0 :Status;
  reason @1 :Text;
  log @2 :Digest;
}

struct HeatVariant {
  executable @0 :Executable;
  buildKey @1 :Digest;
  deterministic @2 :Bool;
}

struct Check {
  inputsSha256 @0 :Digest;
  outputSha256 @1 :Digest;
  guardsIntact @2 :Bool;
  inputsIntact @3 :Bool;
  matchesReference @4 :Bool;
  elements @5 :UInt64;
}

enum Phase {
  first @0;
  secondPattern @1;
  afterTiming @2;
  freshInputs @3;
}

struct ValidationCall {
  phase @0 :Phase;
  check @1 :Check;
}

struct OutputFigures {
  name @0 :Text;
  elements @1 :UInt64;
  maxAbsError @2 :Float64;
  atol @3 :Float64;
  rtol @4 :Float64;
  sha256 @5 :Digest;
  rmsError @6 :Float64;
  oracleRmsError @7 :MaybeFloat64;
}

enum Variation {
  otherThreads @0;
  fewElements @1;
  otherMagnitudes @2;
  sanitized @3;
  sanitizedInPart @4;
}

struct VariantEvidence {
  variant @0 :HeatVariant;
  failure @1 :Failure;
  warnings @2 :List(Text);
  log @3 :Digest;
  seconds @4 :Float64;
  outputs @5 :List(OutputFigures);
  validationCalls @6 :List(ValidationCall);
  warningKinds @7 :List(WarningKind);
  variations @8 :List(Variation);
}

struct Conditions {
  coreMhz @0 :UInt32;
  memoryMhz @1 :UInt32;
  throttled @2 :List(Text);
  foreignProcesses @3 :UInt32;
}

struct Visit {
  round @0 :UInt32;
  variant @1 :UInt32;
  control @2 :Bool;
  calls @3 :UInt64;
  samplesUs @4 :List(Float64);
  threads @5 :UInt32;
  buildKey @6 :Digest;
  check @7 :Check;
  conditions @8 :Conditions;
}

enum Stop {
  fixedRounds @0;
  clear @1;
  roundCap @2;
  timeCap @3;
}

struct TimerControl {
  emptyUs @0 :List(Float64);
  withEventsUs @1 :List(Float64);
  withoutEventsUs @2 :List(Float64);
}

struct NewInputsVisit {
  round @0 :UInt32;
  variant @1 :UInt32;
  batchUs @2 :Float64;
  repeatedUs @3 :Float64;
  newUs @4 :Float64;
}

struct Series {
  mode @0 :Mode;
  cache @1 :Cache;
  restoredBeforeEachBatch @2 :Bool;
  variants @3 :List(UInt32);
  hasBaseline @4 :Bool;
  samples @5 :UInt32;
  confidence @6 :Float64;
  cap @7 :UInt32;
  rounds @8 :UInt32;
  stop @9 :Stop;
  visits @10 :List(Visit);
  timer @11 :TimerControl;
  newInputs @12 :List(NewInputsVisit);
  hasFixedInputs @13 :Bool;
  counterparts @14 :List(UInt32);
}

struct HeatEvidence {
  statisticsVersion @0 :UInt32;
  device @1 :Text;
  threads @2 :UInt32;
  cores @3 :List(UInt32);
  inputsSha256 @4 :Digest;
  freshInputsSha256 @5 :Digest;
  restarts @6 :UInt32;
  variants @7 :List(VariantEvidence);
  series @8 :List(Series);
  deviceUuid @9 :Text;
  driver @10 :Text;
  checksVersion @11 :UInt32;
  referenceUses @12 :List(Text);
  referenceUsesSha256 @13 :Digest;
}

struct Need {
  language @0 :MaybeUInt16;  # its number in common/model/language.h
  target @1 :Text;
  toolchain @2 :Text;
}

struct Capability {
  need @0 :Need;
  identity @1 :Digest;
  description @2 :Text;
  instructionSet @3 :Text;
  gpus @4 :UInt32;
  limits @5 :List(Resource);
}

struct ProbeJob {
  needs @0 :List(Need);
}

struct Probed {
  capabilities @0 :List(Capability);
}

struct TraceOptions {
  target @0 :Text;
  deviceModel @1 :Text;
  deviceLimits @2 :List(Resource);
  withConfigs @3 :Bool;
  unfitSteps @4 :List(UInt32);
}

struct BuildRequest {
  program @0 :Program;
  launch @1 :Launch;
  threads @2 :UInt32;
  trace @3 :TraceOptions;
}

struct ResolveJob {
  toolchain @0 :Capability;
  requests @1 :List(BuildRequest);
  timeoutSeconds @2 :Float64;
  isConfined @3 :Bool;
}

struct CompileUnit {
  toolchain @0 :Digest;
  program @1 :Program;
  specialization @2 :Text;
}

struct Autotuned {
  configs @0 :UInt32;
  config @1 :MaybeUInt32;
  borrowed @2 :Text;
}

struct Trace {
  variant @0 :Variant;
  autotuners @1 :List(Autotuner);
  configs @2 :List(Point);
  waitsForDevice @3 :Bool;
  blobs @4 :List(Digest);
}

struct Resolution {
  failure @0 :Failure;
  unit @1 :CompileUnit;
  isIncomplete @2 :Bool;
  runtimeFiles @3 :Digest;
  autotuned @4 :Autotuned;
  trace @5 :Trace;
}

struct Resolved {
  resolutions @0 :List(Resolution);
}

struct CompileJob {
  toolchain @0 :Capability;
  unit @1 :CompileUnit;
  example @2 :BuildRequest;
  timeoutSeconds @3 :Float64;
  onlyForSweep @4 :UInt64;
  mostSharedBytes @5 :UInt64;
  stopsAtFit @6 :Bool;
  omitsStages @7 :Bool;
  isConfined @8 :Bool;
}

struct Resource {
  name @0 :Text;
  amount @1 :UInt64;
}

enum CodeStage {
  ttir @0;
  ttgir @1;
  llir @2;
  ptx @3;
  assembly @4;
}

struct KeptStage {
  stage @0 :CodeStage;
  text @1 :Digest;
}

struct Compiled {
  failure @0 :Failure;
  repeatable @1 :Bool;
  object @2 :Digest;
  extension @3 :Text;
  bytes @4 :UInt64;
  symbol @5 :Text;
  exports @6 :List(Text);
  oldMetadata @7 :Text;
  scratch @8 :List(Tensor);
  resources @9 :List(Resource);
  info @10 :LaunchInfo;
  stages @11 :List(KeptStage);
}

struct ReferenceProgram {
  program @0 :Program;
  object @1 :Digest;
  launch @2 :Launch;
}

struct VariantSources {
  steps @0 :List(Step);
}

struct HeatJob {
  device @0 :Capability;
  variants @1 :List(HeatVariant);
  baseline @2 :MaybeUInt32;
  reference @3 :ReferenceKind;
  referenceProgram @4 :ReferenceProgram;
  sameBits @5 :Bool;
  seed @6 :UInt64;
  until @7 :Stage;
  timing @8 :Timing;
  timeoutSeconds @9 :Float64;
  repeat @10 :UInt32;
  strict @11 :Bool;
  confirmsAll @12 :Bool;
  referenceTimeoutSeconds @13 :Float64;
  counterparts @14 :List(UInt32);
  isConfined @15 :Bool;
  toSanitize @16 :List(VariantSources);
}

struct ScanJob {
  scan @0 :Scan;
  object @1 :Digest;
  extension @2 :Text;
  isConfined @3 :Bool;
}

struct Scanned {
  failure @0 :Failure;
  returncode @1 :Int32;
  timedOut @2 :Bool;
  output @3 :Text;
  log @4 :Digest;
}

struct Job {
  union {
    probe @0 :ProbeJob;
    resolve @1 :ResolveJob;
    compile @2 :CompileJob;
    heat @3 :HeatJob;
    scan @4 :ScanJob;
  }
}

enum Cause {
  unknown @0;
  runnerDied @1;
  hostIsUnfit @2;
  tooLarge @3;
  hostDiffers @4;
}

struct Aborted {
  reason @0 :Text;
  cause @1 :Cause;
}

struct Answer {
  union {
    aborted @0 :Aborted;
    probed @1 :Probed;
    resolved @2 :Resolved;
    compiled @3 :Compiled;
    heat @4 :HeatEvidence;
    scanned @5 :Scanned;
  }
}

struct Outcome {
  answer @0 :Answer;
  seconds @1 :Float64;
  worker @2 :Text;
  sweep @3 :UInt64;
  ended @4 :Float64;
}

struct Host {
  worker @0 :Text;
  hostname @1 :Text;
  system @2 :Text;
  cpu @3 :Text;
  cores @4 :UInt32;
  memoryBytes @5 :UInt64;
  slots @6 :UInt32;
  compileWhileTiming @7 :Bool;
  version @8 :Text;
}

enum Role {
  worker @0;
  user @1;
}

enum SweepState {
  running @0;
  finished @1;
  cancelled @2;
}

enum Intent {
  working @0;
  draining @1;
  leaving @2;
}

enum RefusalKind {
  failure @0;
  usage @1;
  accessDenied @2;
}

enum WorkerState {
  idle @0;
  busy @1;
  toldToDrain @2;
  draining @3;
  suspended @4;
  silent @5;
  offline @6;
}

enum ProgramKind {
  cxx @0;
  python @1;
  nvcc @2;
}

struct NamedProgram {
  toolchain @0 :Text;
  kind @1 :ProgramKind;
  command @2 :Text;
}

enum SandboxUse {
  onRequest @0;
  always @1;
  unavailable @2;
}

struct Profile {
  host @0 :Host;
  labels @1 :List(Text);
  memoryLimit @2 :UInt64;
  incarnation @3 :UInt64;
  toolchains @4 :List(NamedProgram);
  sandbox @5 :SandboxUse;
}

struct SweepOptions {
  priority @0 :Int32;
  budgetSeconds @1 :Float64;
  labels @2 :List(Text);
  local @3 :Bool;
}

struct Heartbeat {
  profile @0 :Profile;
  number @1 :UInt64;
  intent @2 :Intent;
  waiting @3 :List(UInt64);
  started @4 :List(UInt64);
  acknowledged @5 :UInt64;
}

struct HeartbeatAck {
  incarnation @0 :UInt64;
  number @1 :UInt64;
  drain @2 :Bool;
}

struct Assign {
  lease @0 :UInt64;
  job @1 :Job;
  incarnation @2 :UInt64;
  alone @3 :Bool;
  gpus @4 :UInt32;
}

struct Finished {
  lease @0 :UInt64;
  outcome @1 :Outcome;
}

struct Release {
  lease @0 :UInt64;
}

struct GetChunk {
  blob @0 :Digest;
  offset @1 :UInt64;
  lease @2 :UInt64;
}

struct Chunk {
  blob @0 :Digest;
  offset @1 :UInt64;
  total @2 :UInt64;
  data @3 :Data;
  lease @4 :UInt64;
}

struct Refusal {
  reason @0 :Text;
  blob @1 :Digest;
  kind @2 :RefusalKind;
}

struct Join {
  key @0 :Digest;
  role @1 :Role;
  name @2 :Text;
  exactName @3 :Bool;
}

struct Joined {
  name @0 :Text;
}

struct NewToken {
  hash @0 :Digest;
  role @1 :Role;
  ttlSeconds @2 :Float64;
  uses @3 :UInt64;
}

struct Endpoint {
  address @0 :Text;
  key @1 :Digest;
}

struct Missing {
  blobs @0 :List(Digest);
}

struct Submit {
  plan @0 :Plan;
  resume @1 :Bool;
  options @2 :SweepOptions;
  blobs @3 :List(Digest);
  nonce @4 :Digest;
  retry @5 :UInt64;
}

struct AskSweeps {
  sweep @0 :UInt64;
  hold @1 :Bool;
}

struct Wait {
  reason @0 :Text;
  stuck @1 :Bool;
}

struct Requirement {
  pins @0 :List(Capability);
  labels @1 :List(Text);
  memory @2 :UInt64;
}

struct Demand {
  requirement @0 :Requirement;
  unpinned @1 :List(Need);
  jobs @2 :UInt64;
}

struct Progress {
  sweep @0 :UInt64;
  state @1 :SweepState;
  total @2 :UInt64;
  done @3 :UInt64;
  failed @4 :UInt64;
  resumed @5 :UInt64;
  builds @6 :UInt64;
  built @7 :UInt64;
  jobs @8 :UInt64;
  models @9 :Text;
  owner @10 :Text;
  priority @11 :Int32;
  started @12 :Text;
  cutShort @13 :Text;
  waits @14 :List(Wait);
  demands @15 :List(Demand);
}

struct Sweeps {
  sweeps @0 :List(Progress);
}

struct Cancel {
  sweep @0 :UInt64;
}

struct AskWorkers {
  withUsers @0 :Bool;
}

struct WorkerStatus {
  profile @0 :Profile;
  state @1 :WorkerState;
  reason @2 :Text;
  jobs @3 :UInt64;
  finished @4 :UInt64;
  capabilities @5 :List(Capability);
}

struct Workers {
  workers @0 :List(WorkerStatus);
  users @1 :List(Text);
}

struct Drain {
  name @0 :Text;
}

struct Revoke {
  name @0 :Text;
  tokens @1 :Bool;
}

struct StoredSweep {
  id @0 :UInt64;
  state @1 :SweepState;
  started @2 :Text;
  finished @3 :Text;
  plan @4 :Plan;
  pins @5 :List(Capability);
  hosts @6 :List(Host);
  cutShort @7 :Text;
  retryOf @8 :UInt64;
}

struct AskSnapshot {
  sweep @0 :UInt64;
}

struct Snapshot {
  sweep @0 :StoredSweep;
  horizon @1 :UInt64;
}

struct AskCases {
  sweep @0 :UInt64;
  horizon @1 :UInt64;
  first @2 :UInt64;
}

struct CaseRow {
  position @0 :UInt64;
  carried @1 :Bool;
  record @2 :Data;
  heat @3 :Data;
}

struct Cases {
  rows @0 :List(CaseRow);
}

struct Collect {
  olderThanSeconds @0 :Float64;
  keep @1 :UInt64;
  dryRun @2 :Bool;
}

struct Collected {
  sweeps @0 :UInt64;
  blobs @1 :UInt64;
  bytes @2 :UInt64;
}

struct Message {
  union {
    refusal @0 :Refusal;
    heartbeat @1 :Heartbeat;
    assign @2 :Assign;
    finished @3 :Finished;
    release @4 :Release;
    getChunk @5 :GetChunk;
    chunk @6 :Chunk;
    missing @7 :Missing;
    submit @8 :Submit;
    heartbeatAck @9 :HeartbeatAck;
    join @10 :Join;
    joined @11 :Joined;
    newToken @12 :NewToken;
    endpoint @13 :Endpoint;
    askSweeps @14 :AskSweeps;
    sweeps @15 :Sweeps;
    cancel @16 :Cancel;
    askWorkers @17 :AskWorkers;
    workers @18 :Workers;
    drain @19 :Drain;
    revoke @20 :Revoke;
    askSnapshot @21 :AskSnapshot;
    snapshot @22 :Snapshot;
    askCases @23 :AskCases;
    cases @24 :Cases;
    collect @25 :Collect;
    collected @26 :Collected;
  }
}

struct Preamble {
  version @0 :UInt32;
}

struct Envelope {
  version @0 :UInt32;
  messages @1 :List(Message);
  request @2 :UInt64;
}

struct Occupancy {
  share @0 :Float64;
  limit @1 :Text;
}

struct StepBuild {
  key @0 :Digest;
  toolchain @1 :Digest;
  manifest @2 :Digest;
  object @3 :Digest;
  symbol @4 :Text;
  extension @5 :Text;
  bytes @6 :UInt64;
  seconds @7 :Float64;
  worker @8 :Text;
  compiledForSweep @9 :Bool;
  resources @10 :List(Resource);
  scans @11 :List(Scanned);
  ended @12 :Float64;
  runtimeFiles @13 :Digest;
  autotuned @14 :Autotuned;
  occupancy @15 :Occupancy;
  stages @16 :List(KeptStage);
}

struct Build {
  failure @0 :Failure;
  oldKey @1 :Digest;
  oldToolchain @2 :Digest;
  oldManifest @3 :Digest;
  executable @4 :Executable;
  oldExtension @5 :Text;
  oldBytes @6 :UInt64;
  oldSeconds @7 :Float64;
  oldWorker @8 :Text;
  oldCompiledForSweep @9 :Bool;
  oldResources @10 :List(Resource);
  oldScans @11 :List(Scanned);
  oldEnded @12 :Float64;
  steps @13 :List(StepBuild);
  note @14 :Text;
}

struct HeatFile {
  worker @0 :Text;
  seconds @1 :Float64;
  evidence @2 :HeatEvidence;
  ended @3 :Float64;
}

struct Point {
  number @0 :UInt64;
  score @1 :MaybeFloat64;
  variant @2 :Variant;
  race @3 :UInt32;
  config @4 :List(Binding);
}

enum Purpose {
  main @0;
  qualifier @1;
  final @2;
  regressionCheck @3;
}

struct CaseHeat {
  purpose @0 :Purpose;
  members @1 :List(UInt32);
  until @2 :Stage;
  rounds @3 :UInt32;
  repeat @4 :UInt32;
  key @5 :Digest;
  failure @6 :Failure;
  result @7 :HeatFile;
  race @8 :UInt32;
}

struct TracedCase {
  variants @0 :List(Variant);
  autotuners @1 :List(Autotuner);
  modes @2 :List(Mode);
}

struct CaseRecord {
  builds @0 :List(Build);
  failure @1 :Failure;
  onlyHeat @2 :Digest;
  points @3 :List(Point);
  heats @4 :List(CaseHeat);
  device @5 :Text;
  referenceIdentity @6 :Digest;
  referenceUsesSha256 @7 :Digest;
  traced @8 :TracedCase;
}

struct Memo {
  files @0 :List(Text);
  stamp @1 :Digest;
  value @2 :Data;
}
