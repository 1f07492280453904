;;; gdb_mi.el --- Drive a debugger through gdb-mi -*- lexical-binding: t -*-
;; usage: emacs -Q --batch -l gdb_mi.el COMMAND-LINE
;; It prints the buffers, as a user would see them, as JSON.

(require 'gdb-mi)
(require 'json)

(defun buffer-text (kind)
  (with-current-buffer (gdb-get-buffer-create kind)
    (buffer-substring-no-properties (point-min) (point-max))))

(defun wait-until (what condition)
  "Let the debugger talk until CONDITION holds and every command has its answer."
  (with-timeout (120 (error "No %s in: %s" what (with-current-buffer gud-comint-buffer
                                                  (buffer-string))))
    (while (or (not (funcall condition)) gdb-handler-list)
      (accept-process-output nil 0.05))))

(defun wait-for-text (kind pattern)
  (wait-until pattern (lambda () (string-match-p pattern (buffer-text kind)))))

(defun type-command (line)
  (with-current-buffer gud-comint-buffer
    (goto-char (point-max))
    (insert line)
    (comint-send-input)))

(let ((kinds '(gdb-stack-buffer gdb-locals-buffer gdb-breakpoints-buffer gdb-threads-buffer
               gdb-registers-buffer gdb-disassembly-buffer gdb-memory-buffer gdb-inferior-io)))
  (gdb (pop command-line-args-left))
  (wait-until "prompt" (lambda () (not gdb-first-prompt)))
  (mapc #'gdb-get-buffer-create kinds)
  (type-command "break add")
  (wait-for-text 'gdb-breakpoints-buffer "add")
  (type-command "run")
  (wait-for-text 'gdb-stack-buffer "0 in add")
  (let ((before gdb-selected-line))
    (gud-next 1)
    (wait-until "step" (lambda () (not (equal before gdb-selected-line)))))
  (wait-for-text 'gdb-locals-buffer "sum +2")
  (gdb-input "-var-create - * right" (lambda () (gdb-var-create-handler "right")))
  (wait-until "watch" (lambda () gdb-var-list))
  (princ (json-encode
          `((line . ,gdb-selected-line)
            (file . ,gdb-selected-file)
            (watched . ,(nth 4 (car gdb-var-list)))
            (console . ,(with-current-buffer gud-comint-buffer (buffer-string)))
            ,@(mapcar (lambda (kind) (cons kind (buffer-text kind))) kinds)))))
