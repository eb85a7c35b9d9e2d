name: grade
description: Grade a GPU assignment, with annotations, a job summary and the report as an artifact

inputs:
  assignment:
    description: The assignment's name, such as assignment3
    required: true
  path:
    description: The submission's folder, file, archive or notebook
    default: "."
  course:
    description: The course's folder, if grade would not find it by itself
    default: ""
  device:
    description: auto, gpu or virtual
    default: auto
  sandbox:
    description: auto, docker, apptainer, bubblewrap or none
    default: auto
  artifact:
    description: The name of the report's artifact, by default ASSIGNMENT-report
    default: ""

outputs:
  report:
    description: The folder with result.json, report.html, junit.xml and summary.md
    value: ${{ steps.grade.outputs.report }}

runs:
  using: composite
  steps:
    - name: Install the grader
      shell: bash
      env:
        GRADE_INSTALL: ${{ github.action_path }}
      run: |
        if [[ ! -x $RUNNER_TEMP/grade/bin/grade ]]; then
          bash "$GRADE_INSTALL/grader/authoring/ci/install-grade.sh" "$RUNNER_TEMP/grade"
        fi
    - name: Grade
      id: grade
      shell: bash
      env:
        ASSIGNMENT: ${{ inputs.assignment }}
        SUBMISSION: ${{ inputs.path }}
        COURSE: ${{ inputs.course }}
        DEVICE: ${{ inputs.device }}
        SANDBOX: ${{ inputs.sandbox }}
      run: |
        report=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX")
        echo "report=$report" >>"$GITHUB_OUTPUT"
        "$RUNNER_TEMP/grade/bin/grade" --format github --out "$report" --device "$DEVICE" \
          --sandbox "$SANDBOX" ${COURSE:+--course "$COURSE"} -- "$ASSIGNMENT" "$SUBMISSION"
    - name: Keep the report
      if: ${{ !cancelled() && steps.grade.outputs.report != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact || format('{0}-report', inputs.assignment) }}
        path: ${{ steps.grade.outputs.report }}
        if-no-files-found: ignore
