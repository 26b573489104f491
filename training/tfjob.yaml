# Four workers under Kubeflow's training operator (v1), which sets TF_CONFIG. Not run on a cluster by this project.
# The image is yours to build: Python 3.11 with this package, tensorflow[and-cuda] and the recipe.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: translator
spec:
  # The job is done when all workers are, so the chief can finish writing.
  successPolicy: AllWorkers
  tfReplicaSpecs:
    Worker:
      replicas: 4
      # When one worker is lost the others exit too. All start again, and the run resumes.
      restartPolicy: OnFailure
      template:
        spec:
          # SIGTERM saves a checkpoint first.
          terminationGracePeriodSeconds: 120
          containers:
            - name: tensorflow # The operator looks for this name.
              image: my-translator-image
              command: [keras-transformer, train]
              args:
                - --source=/shared/train.en
                - --target=/shared/train.de
                - --config=/recipes/wmt14-base.toml
                - --set=accumulate=2
                - --out=/shared/runs/base
              resources:
                limits:
                  nvidia.com/gpu: 1
              volumeMounts:
                - name: shared
                  mountPath: /shared
          volumes:
            - name: shared
              persistentVolumeClaim:
                claimName: translator-data
